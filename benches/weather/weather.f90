! Runs the turbulence scheme for a few steps of a morning, prints what a forecaster would look at,
! and exits with status 1 if heat or water is not conserved or a field leaves its physical range.
program weather
  use budgets
  use constants
  use fields
  use forcing
  use turbulence
  implicit none

  integer, parameter :: steps = 8
  real(wp), parameter :: dt = 60.0_wp                   ! [s]
  real(wp), parameter :: start_time = 9.0_wp*3600.0_wp  ! local solar time [s]
  type(totals) :: first, last
  integer :: step

  call create_fields()
  first = domain_totals(ncol, nlev, mass, state, tke)

  do step = 1, steps
    call forcing_profiles(nlev, step*dt, dt, z_nominal, u_geo, v_geo, cooling, sponge, cooled)
    call apply_forcing(ncol, nlev, dt, u_geo, v_geo, cooling, sponge, state)
    call turbulence_step(start_time + step*dt, dt)
  end do

  call turbulence_diagnostics()
  last = domain_totals(ncol, nlev, mass, state, tke)
  !$acc update self(state, tke, km, kh, cloud, t_skin, ustar, surface_flux, surface_input) &
  !$acc   self(cooled, pbl_height, t_2m, wind_10m, gust, cloud_cover, water_path)

  call print_diagnostics()
  call check()
  print '(a)', 'self-check passed'

contains

  subroutine print_diagnostics()
    character(*), parameter :: row = '(a, t36, es17.9)'
    integer :: k

    print '(i0, a, i0, a, i0, a, i0, a)', nx, ' x ', ny, ' columns, ', nlev, ' levels, ', &
      steps, ' steps'
    print row, 'heat content [K kg/m2]', last%heat
    print row, 'water content [kg/m2]', last%water
    print row, 'kinetic energy [J/m2]', last%kinetic
    print row, 'turbulent energy [J/m2]', last%turbulent
    print row, 'sensible heat flux [W/m2]', cp_dry*mean(surface_flux(:, ithl))
    print row, 'latent heat flux [W/m2]', latent_heat*mean(surface_flux(:, iqt))
    print row, 'friction velocity [m/s]', mean(ustar)
    print row, 'skin temperature [K]', mean(t_skin)
    print row, 'temperature at 2 m [K]', mean(t_2m)
    print row, 'wind at 10 m [m/s]', mean(wind_10m)
    print row, 'strongest gust [m/s]', maxval(gust)
    print row, 'boundary-layer height [m]', mean(pbl_height)
    print row, 'cloud cover', mean(cloud_cover)
    print row, 'liquid water path [kg/m2]', mean(water_path)
    print '(a6, 5a17)', 'z [m]', 'u [m/s]', 'theta_l [K]', 'q_t [kg/kg]', 'tke [m2/s2]', 'kh [m2/s]'
    do k = 2, nlev, 6
      print '(i6, 5es17.9)', nint(z_nominal(k)), mean(state(:, k, iu)), mean(state(:, k, ithl)), &
        mean(state(:, k, iqt)), mean(tke(:, k)), mean(kh(:, k))
    end do
  end subroutine print_diagnostics

  subroutine check()
    real(wp) :: radiated

    radiated = dot_product(sum(mass, dim=1), cooled)/ncol
    call require_conserved('heat', first%heat, mean(surface_input(:, ithl)) - radiated, last%heat)
    call require_conserved('water', first%water, mean(surface_input(:, iqt)), last%water)

    call require_within('wind', 2*ncol*nlev, state(:, :, iu:iv), -30.0_wp, 30.0_wp)
    call require_within('theta_l', ncol*nlev, state(:, :, ithl), 280.0_wp, 315.0_wp)
    call require_within('q_t', ncol*nlev, state(:, :, iqt), 0.0_wp, 0.02_wp)
    call require_within('tke', ncol*nlev, tke, 0.5_wp*tke_min, 20.0_wp)
    call require_within('km', ncol*nlev, km, 0.0_wp, k_max)
    call require_within('kh', ncol*nlev, kh, 0.0_wp, k_max)
    call require_within('cloud fraction', ncol*nlev, cloud, 0.0_wp, 1.0_wp)
    call require_within('cloud cover', ncol, cloud_cover, 0.0_wp, 1.0_wp)
    call require_within('boundary-layer height', ncol, pbl_height, 1.0_wp, model_top)
    call require_within('temperature at 2 m', ncol, t_2m, 275.0_wp, 305.0_wp)
  end subroutine check

  pure real(wp) function mean(values)
    real(wp), intent(in) :: values(:)

    mean = sum(values)/size(values)
  end function mean

end program weather
