! What the rest of a weather model would supply: the large-scale pressure gradient, the Earth's
! rotation, clear-sky radiative cooling, and a sponge under the model's top.
module forcing
  use constants
  implicit none
  private
  public :: forcing_profiles, apply_forcing

  real(wp), parameter :: coriolis = 1.1e-4_wp             ! [1/s]
  real(wp), parameter :: peak_cooling = 2.0_wp/86400.0_wp ! [K/s]
  real(wp), parameter :: sponge_base = 3000.0_wp          ! [m]
  real(wp), parameter :: sponge_time = 600.0_wp           ! [s]

contains

  ! The profiles at this time. The geostrophic wind veers as a trough passes.
  subroutine forcing_profiles(nlev, time, dt, z, u_geo, v_geo, cooling, sponge, cooled)
    integer, intent(in) :: nlev
    real(wp), intent(in) :: time, dt, z(nlev)
    real(wp), intent(out) :: u_geo(nlev), v_geo(nlev), cooling(nlev), sponge(nlev)
    real(wp), intent(inout) :: cooled(nlev) ! the cooling so far, for the heat budget [K]
    real(wp) :: east, north
    integer :: k

    east = cos(2.0_wp*pi*time/86400.0_wp)
    north = -sin(2.0_wp*pi*time/86400.0_wp)

    !$acc kernels copyin(nlev, dt) present(z, u_geo, v_geo, cooling, sponge, cooled)
    do k = 1, nlev
      u_geo(k) = (8.0_wp + 0.001_wp*z(k))*east
      v_geo(k) = (8.0_wp + 0.001_wp*z(k))*north - 1.0_wp
      cooling(k) = peak_cooling/(1.0_wp + (z(k)/2000.0_wp)**2)
      sponge(k) = (max(z(k) - sponge_base, 0.0_wp)/1000.0_wp)**2/sponge_time
      cooled(k) = cooled(k) + dt*cooling(k)
    end do
    !$acc end kernels
  end subroutine forcing_profiles

  subroutine apply_forcing(ncol, nlev, dt, u_geo, v_geo, cooling, sponge, state)
    integer, intent(in) :: ncol, nlev
    real(wp), intent(in) :: dt, u_geo(nlev), v_geo(nlev), cooling(nlev), sponge(nlev)
    real(wp), intent(inout) :: state(ncol, nlev, nvar)
    real(wp) :: turn_cos, turn_sin, du, dv, kept
    integer :: i, k

    ! Turning the ageostrophic wind through the exact angle keeps its speed.
    turn_cos = cos(coriolis*dt)
    turn_sin = sin(coriolis*dt)

    !$acc parallel loop collapse(2) private(du, dv, kept) &
    !$acc   present(u_geo, v_geo, cooling, sponge, state)
    do k = 1, nlev
      do i = 1, ncol
        du = state(i, k, iu) - u_geo(k)
        dv = state(i, k, iv) - v_geo(k)
        kept = 1.0_wp/(1.0_wp + dt*sponge(k))
        state(i, k, iu) = u_geo(k) + kept*(turn_cos*du + turn_sin*dv)
        state(i, k, iv) = v_geo(k) + kept*(turn_cos*dv - turn_sin*du)
        state(i, k, ithl) = state(i, k, ithl) - dt*cooling(k)
      end do
    end do
  end subroutine apply_forcing

end module forcing
