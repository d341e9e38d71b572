!==================================================================================================
! Turbulent mixing in the boundary layer and the free atmosphere.
!
! The scheme is a moist closure of level 2.5 in Mellor and Yamada's hierarchy. It carries the
! turbulent kinetic energy (TKE) from step to step, and mixes the two wind components and two
! variables that condensation leaves unchanged: liquid-water potential temperature and total
! water. One step does the following.
!
!   Surface      1. Roughness lengths, which over the sea follow the waves.
!                2. Transfer coefficients from Monin-Obukhov similarity.
!   Scales       3. The boundary layer's height, from a bulk Richardson number.
!                4. The size of the largest eddies, from the profile of TKE.
!                5. The deformation of the horizontal wind.
!   Closure      6. Subgrid cloud, stability functions, TKE and the eddy diffusivities.
!                7. Vertical transport of TKE.
!   Mixing       8. Drag from hills too small for the grid.
!                9. Transport by thermals that span the boundary layer.
!               10. Horizontal diffusion, explicit and in flux form.
!               11. Vertical diffusion, implicit, with the surface fluxes as its lower boundary.
!   Land        12. The skin temperature's response to those fluxes.
!
! Grid. Levels count upwards and follow the terrain. The state lives on full levels; TKE, cloud
! and the diffusivities live on half levels. Half level k lies below full level k, so half level 1
! is the ground. Nothing crosses the model's top.
!
!        - - - - - - - - -   full level k       state(:, k, :), mass(:, k)
!        -----------------   half level k       tke(:, k), km(:, k), kh(:, k), cloud(:, k)
!        - - - - - - - - -   full level k - 1
!
! Routines that work column by column see the horizontal grid as one index of length ncol. The two
! that need neighbours see the same arrays as (nx, ny), periodic in both directions.
!
! Conservation. Steps 9 to 11 only move heat and water between cells, so the mass-weighted totals
! change by what the surface gives, which is summed in surface_input. Fluxes are positive upwards.
!
! Device data. Every array is on the device before the first step (see the module fields), and no
! routine here copies any.
!==================================================================================================
module turbulence
  use constants
  implicit none
  private
  public :: turbulence_step, turbulence_diagnostics, tke_min, k_max

  !------------------------------------------------------------------------------------------------
  ! Closure constants
  !------------------------------------------------------------------------------------------------
  real(wp), parameter :: a1 = 0.92_wp    ! return to isotropy of the stresses
  real(wp), parameter :: a2 = 0.74_wp    ! return to isotropy of the heat flux
  real(wp), parameter :: b1 = 16.6_wp    ! dissipation of TKE
  real(wp), parameter :: b2 = 10.1_wp    ! dissipation of scalar variance
  real(wp), parameter :: c1 = 0.08_wp    ! pressure-strain correlation

  ! The stability functions in quasi-equilibrium, with gh = -(l N / q)**2:
  !   sh = sh_neutral / (1 - sh_slope gh)
  !   sm = (sm_neutral + sm_coupling sh gh) / (1 - sm_slope gh)
  real(wp), parameter :: sh_neutral = a2*(1.0_wp - 6.0_wp*a1/b1)
  real(wp), parameter :: sh_slope = 3.0_wp*a2*(6.0_wp*a1 + b2)
  real(wp), parameter :: sm_neutral = a1*(1.0_wp - 3.0_wp*c1 - 6.0_wp*a1/b1)
  real(wp), parameter :: sm_coupling = 9.0_wp*a1*(2.0_wp*a1 + a2)
  real(wp), parameter :: sm_slope = 9.0_wp*a1*a2

  ! sh has a pole at gh = 1/sh_slope = 0.0288, which free convection must stay short of.
  real(wp), parameter :: gh_max = 0.0233_wp
  ! In stable air an eddy rises no further than this many q/N.
  real(wp), parameter :: buoyancy_limit = 0.53_wp
  ! TKE at the ground, in units of ustar**2, where shear production balances dissipation.
  real(wp), parameter :: surface_tke = 0.5_wp*b1**(2.0_wp/3.0_wp)
  ! The diffusivity of TKE, in units of km.
  real(wp), parameter :: tke_mixing = 0.5_wp
  ! The share of the diffusivity below that overshooting eddies carry to the next half level.
  real(wp), parameter :: overshoot = 0.2_wp

  !------------------------------------------------------------------------------------------------
  ! Length scales
  !------------------------------------------------------------------------------------------------
  real(wp), parameter :: eddy_share = 0.15_wp     ! largest eddy over the TKE's mean height
  real(wp), parameter :: l_free = 30.0_wp         ! largest eddy above the boundary layer [m]
  real(wp), parameter :: l_min = 0.5_wp           ! smallest mixing length [m]
  real(wp), parameter :: ri_critical = 0.25_wp    ! bulk Richardson number at the layer's top
  real(wp), parameter :: thermal_excess = 0.5_wp  ! of a rising parcel over its surroundings [K]
  real(wp), parameter :: smagorinsky = 0.25_wp    ! horizontal mixing length over grid spacing

  !------------------------------------------------------------------------------------------------
  ! Surface layer
  !------------------------------------------------------------------------------------------------
  real(wp), parameter :: charnock = 0.018_wp      ! roughness of a wind sea
  real(wp), parameter :: smooth_flow = 0.11_wp    ! roughness of a calm sea, in viscous lengths
  real(wp), parameter :: canopy_decay = 0.1_wp    ! how fast z0h falls behind z0m over land
  real(wp), parameter :: unstable_slope = 16.0_wp ! of the flux-profile relations
  real(wp), parameter :: stable_slope = 5.0_wp
  real(wp), parameter :: zeta_min = -10.0_wp      ! the range of z/L over which they were fitted
  real(wp), parameter :: zeta_max = 1.0_wp
  real(wp), parameter :: wind_min = 0.5_wp        ! stands for eddies in a calm [m/s]
  real(wp), parameter :: salinity_factor = 0.98_wp ! vapour pressure over salt water
  real(wp), parameter :: gust_factor = 7.2_wp     ! gusts above the mean wind, in ustar

  !------------------------------------------------------------------------------------------------
  ! Land surface
  !------------------------------------------------------------------------------------------------
  real(wp), parameter :: soil_capacity = 1.2e5_wp ! of the layer that feels the day [J/m2/K]
  real(wp), parameter :: day = 86400.0_wp         ! [s]
  real(wp), parameter :: noon_sunshine = 750.0_wp ! at the ground under a clear sky [W/m2]
  real(wp), parameter :: albedo = 0.2_wp
  real(wp), parameter :: sky_emissivity = 0.8_wp

  !------------------------------------------------------------------------------------------------
  ! Saturation over water: e = e_melt exp(magnus_a (T - t_melt) / (T - magnus_b))
  !------------------------------------------------------------------------------------------------
  real(wp), parameter :: e_melt = 610.78_wp       ! [Pa]
  real(wp), parameter :: magnus_a = 17.269_wp
  real(wp), parameter :: magnus_b = 35.86_wp      ! [K]

  !------------------------------------------------------------------------------------------------
  ! Numerics
  !------------------------------------------------------------------------------------------------
  integer, parameter :: max_levels = 64           ! the length of a column's work arrays
  integer, parameter :: surface_iterations = 4    ! for the Obukhov length
  integer, parameter :: closure_iterations = 4    ! for cloud, stability and TKE together
  real(wp), parameter :: tke_min = 1.0e-4_wp      ! [m2/s2]
  real(wp), parameter :: k_min = 0.01_wp          ! background diffusivity [m2/s]
  real(wp), parameter :: k_max = 1000.0_wp        ! [m2/s]
  real(wp), parameter :: shear_min = 1.0e-8_wp    ! squared shear of unresolved waves [1/s2]
  real(wp), parameter :: sigma_min = 2.0e-5_wp    ! spread of the saturation deficit [kg/kg]
  real(wp), parameter :: explicit_limit = 0.1_wp  ! largest K dt / dx**2 of an explicit step

contains

  !================================================================================================
  ! Advances the state, the TKE and the skin temperature by one step.
  !================================================================================================
  subroutine turbulence_step(time, dt)
    use fields

    real(wp), intent(in) :: time  ! local solar time [s]
    real(wp), intent(in) :: dt    ! [s]

    if (nlev > max_levels) error stop 'turbulence: more levels than max_levels; raise it'

    call roughness_lengths(ncol, land, z0_land, ustar, z0m, z0h)
    call surface_layer(ncol, nlev, z_full, p_half, exner_half, rho_half, land, wetness, z0m, z0h, &
                       t_skin, state, ustar, inv_obukhov, exchange, surface_value)

    call boundary_layer_height(ncol, nlev, z_full, state, ustar, inv_obukhov, pbl_height)
    call largest_eddies(ncol, nlev, z_half, mass, tke, l_asymptotic)
    call horizontal_deformation(nx, ny, nlev, dx, dt, state, deformation, k_horizontal)

    call closure(ncol, nlev, dt, z_full, z_half, p_half, exner_half, state, deformation, ustar, &
                 pbl_height, l_asymptotic, tke, tke_local, km, kh, cloud, liquid)
    call transport_tke(ncol, nlev, dt, z_half, km, tke_local, tke)

    call form_drag(ncol, nlev, dt, z_full, hill_height, state)
    call thermals(ncol, nlev, dt, z_half, mass, inv_obukhov, pbl_height, surface_flux, state)
    call horizontal_diffusion(nx, ny, nlev, dx, dt, mass, k_horizontal, tendency, state)
    call vertical_diffusion(ncol, nlev, dt, z_full, rho_half, mass, km, kh, exchange, &
                            surface_value, state, surface_flux, surface_input)

    call land_temperature(ncol, nlev, time, dt, exner_half, land, t_deep, state, exchange, &
                          surface_flux, t_skin)
  end subroutine turbulence_step

  !================================================================================================
  ! Fills the fields that only output needs, from the last step's results.
  !================================================================================================
  subroutine turbulence_diagnostics()
    use fields

    call screen_level(ncol, nlev, z_full, exner_half, z0m, z0h, ustar, inv_obukhov, pbl_height, &
                      t_skin, state, t_2m, wind_10m, gust)
    call column_cloud(ncol, nlev, mass, cloud, liquid, cloud_cover, water_path)
  end subroutine turbulence_diagnostics

  !================================================================================================
  ! The specific humidity of saturated air [kg/kg].
  !================================================================================================
  pure real(wp) function saturation_humidity(temperature, pressure)
    !$acc routine seq
    real(wp), value :: temperature  ! [K]
    real(wp), value :: pressure     ! [Pa]

    real(wp) :: vapour_pressure

    vapour_pressure = e_melt*exp(magnus_a*(temperature - t_melt)/(temperature - magnus_b))
    saturation_humidity = rd_over_rv*vapour_pressure &
                          /(pressure - (1.0_wp - rd_over_rv)*vapour_pressure)
  end function saturation_humidity

  !================================================================================================
  ! How far the wind profile departs from the logarithmic one, at the height zeta = z/L. This is
  ! the integral of the Businger-Dyer relation, and is positive in unstable air.
  !================================================================================================
  pure real(wp) function psi_momentum(zeta)
    !$acc routine seq
    real(wp), value :: zeta

    real(wp) :: x

    if (zeta < 0.0_wp) then
      x = sqrt(sqrt(1.0_wp - unstable_slope*zeta))
      psi_momentum = log(0.125_wp*(1.0_wp + x)**2*(1.0_wp + x*x)) - 2.0_wp*atan(x) + 0.5_wp*pi
    else
      psi_momentum = -stable_slope*zeta
    end if
  end function psi_momentum

  !================================================================================================
  ! The same for temperature and humidity.
  !================================================================================================
  pure real(wp) function psi_heat(zeta)
    !$acc routine seq
    real(wp), value :: zeta

    if (zeta < 0.0_wp) then
      psi_heat = 2.0_wp*log(0.5_wp*(1.0_wp + sqrt(1.0_wp - unstable_slope*zeta)))
    else
      psi_heat = -stable_slope*zeta
    end if
  end function psi_heat

  !================================================================================================
  ! Roughness lengths for momentum and for heat.
  !
  ! Over land the first is a property of the vegetation. Over the sea it grows with the stress, as
  ! the waves do, and has a viscous floor. Heat has no counterpart to the pressure drag on the
  ! roughness elements, so its length is the shorter, the more so the rougher the flow.
  !
  ! The friction velocity is the last step's, which saves iterating the two together.
  !================================================================================================
  subroutine roughness_lengths(ncol, land, z0_land, ustar, z0m, z0h)
    integer, intent(in) :: ncol
    real(wp), intent(in) :: land(ncol)     ! 1 over land, 0 over the sea
    real(wp), intent(in) :: z0_land(ncol)  ! roughness of the vegetation [m]
    real(wp), intent(in) :: ustar(ncol)    ! friction velocity [m/s]
    real(wp), intent(out) :: z0m(ncol)     ! roughness length for momentum [m]
    real(wp), intent(out) :: z0h(ncol)     ! roughness length for heat and moisture [m]

    real(wp) :: reynolds  ! of the roughness elements
    integer :: i

    !$acc parallel loop private(reynolds) present(land, z0_land, ustar, z0m, z0h)
    do i = 1, ncol
      if (land(i) > 0.5_wp) then
        z0m(i) = z0_land(i)
        reynolds = z0m(i)*ustar(i)/viscosity
        z0h(i) = z0m(i)*exp(-karman*canopy_decay*sqrt(reynolds))
      else
        z0m(i) = charnock*ustar(i)**2/grav + smooth_flow*viscosity/ustar(i)
        reynolds = z0m(i)*ustar(i)/viscosity
        z0h(i) = min(1.1e-4_wp, 5.5e-5_wp*reynolds**(-0.6_wp))
      end if
    end do
  end subroutine roughness_lengths

  !================================================================================================
  ! The exchange between the surface and the lowest full level.
  !
  ! Similarity theory gives the bulk Richardson number as a function of zeta = z/L,
  !
  !   Ri = zeta profile_h(zeta) / profile_m(zeta)**2,
  !
  ! where each profile is log(z/z0) - psi(z/L) + psi(z0/L). A fixed-point iteration from the
  ! neutral profiles inverts it.
  !
  ! The fluxes themselves are left to the implicit solver, in the form
  !
  !   flux = exchange (surface_value - value at the lowest level).
  !
  ! Dry soil is a smaller exchange of water, not a drier surface, so dew can still form on it.
  !================================================================================================
  subroutine surface_layer(ncol, nlev, z_full, p_half, exner_half, rho_half, land, wetness, z0m, &
                           z0h, t_skin, state, ustar, inv_obukhov, exchange, surface_value)
    integer, intent(in) :: ncol, nlev
    real(wp), intent(in) :: z_full(ncol, nlev)          ! height above the ground [m]
    real(wp), intent(in) :: p_half(ncol, nlev)          ! pressure [Pa]
    real(wp), intent(in) :: exner_half(ncol, nlev)      ! temperature over potential temperature
    real(wp), intent(in) :: rho_half(ncol, nlev)        ! density [kg/m3]
    real(wp), intent(in) :: land(ncol)                  ! 1 over land, 0 over the sea
    real(wp), intent(in) :: wetness(ncol)               ! evaporation over that of open water
    real(wp), intent(in) :: z0m(ncol), z0h(ncol)        ! roughness lengths [m]
    real(wp), intent(in) :: t_skin(ncol)                ! temperature of the surface [K]
    real(wp), intent(in) :: state(ncol, nlev, nvar)
    real(wp), intent(out) :: ustar(ncol)                ! friction velocity [m/s]
    real(wp), intent(out) :: inv_obukhov(ncol)          ! 1/L, negative in unstable air [1/m]
    real(wp), intent(out) :: exchange(ncol, nvar)       ! [kg/m2/s]
    real(wp), intent(out) :: surface_value(ncol, nvar)  ! in each variable's own unit

    real(wp) :: z                      ! height of the lowest level [m]
    real(wp) :: wind                   ! speed there [m/s]
    real(wp) :: theta_skin, q_skin     ! potential temperature and humidity of the surface
    real(wp) :: available              ! share of the potential evaporation
    real(wp) :: thv_air, thv_skin      ! virtual potential temperatures [K]
    real(wp) :: richardson, zeta
    real(wp) :: neutral_m, neutral_h   ! log(z/z0)
    real(wp) :: profile_m, profile_h   ! the same, corrected for stability
    integer :: i, iteration

    !$acc parallel vector_length(128) &
    !$acc   present(z_full, p_half, exner_half, rho_half, land, wetness, z0m, z0h, t_skin, state) &
    !$acc   present(ustar, inv_obukhov, exchange, surface_value)
    !$acc loop gang vector private(z, wind, theta_skin, q_skin, available, thv_air, thv_skin) &
    !$acc   private(richardson, zeta, neutral_m, neutral_h, profile_m, profile_h)
    do i = 1, ncol
      z = z_full(i, 1)
      wind = sqrt(state(i, 1, iu)**2 + state(i, 1, iv)**2 + wind_min**2)

      theta_skin = t_skin(i)/exner_half(i, 1)
      q_skin = saturation_humidity(t_skin(i), p_half(i, 1))
      if (land(i) > 0.5_wp) then
        available = wetness(i)
      else
        available = 1.0_wp
        q_skin = salinity_factor*q_skin
      end if

      thv_air = state(i, 1, ithl)*(1.0_wp + virtual*state(i, 1, iqt))
      thv_skin = theta_skin*(1.0_wp + virtual*(available*q_skin &
                                               + (1.0_wp - available)*state(i, 1, iqt)))
      richardson = grav*z*(thv_air - thv_skin)/(thv_air*wind**2)

      neutral_m = log(z/z0m(i))
      neutral_h = log(z/z0h(i))
      profile_m = neutral_m
      profile_h = neutral_h
      zeta = 0.0_wp
      !$acc loop seq
      do iteration = 1, surface_iterations
        zeta = min(max(richardson*profile_m**2/profile_h, zeta_min), zeta_max)
        profile_m = neutral_m - psi_momentum(zeta) + psi_momentum(zeta*z0m(i)/z)
        profile_h = neutral_h - psi_heat(zeta) + psi_heat(zeta*z0h(i)/z)
      end do

      ustar(i) = karman*wind/profile_m
      inv_obukhov(i) = zeta/z

      exchange(i, iu) = rho_half(i, 1)*karman*ustar(i)/profile_m
      exchange(i, iv) = exchange(i, iu)
      exchange(i, ithl) = rho_half(i, 1)*karman*ustar(i)/profile_h
      exchange(i, iqt) = available*exchange(i, ithl)

      surface_value(i, iu) = 0.0_wp
      surface_value(i, iv) = 0.0_wp
      surface_value(i, ithl) = theta_skin
      surface_value(i, iqt) = q_skin
    end do
    !$acc end parallel
  end subroutine surface_layer

  !================================================================================================
  ! The temperature of the land's skin, by the force-restore method.
  !
  ! A thin layer of soil is forced by radiation and the turbulent fluxes, and restored to the deep
  ! soil's temperature over a day. Emission and the sensible heat flux both rise with the skin's
  ! temperature; taking that into the step keeps it stable however thin the layer.
  !
  ! The sea's temperature does not change.
  !================================================================================================
  subroutine land_temperature(ncol, nlev, time, dt, exner_half, land, t_deep, state, exchange, &
                              surface_flux, t_skin)
    integer, intent(in) :: ncol, nlev
    real(wp), intent(in) :: time                      ! local solar time [s]
    real(wp), intent(in) :: dt                        ! [s]
    real(wp), intent(in) :: exner_half(ncol, nlev)    ! temperature over potential temperature
    real(wp), intent(in) :: land(ncol)                ! 1 over land, 0 over the sea
    real(wp), intent(in) :: t_deep(ncol)              ! temperature of the deep soil [K]
    real(wp), intent(in) :: state(ncol, nlev, nvar)
    real(wp), intent(in) :: exchange(ncol, nvar)      ! [kg/m2/s]
    real(wp), intent(in) :: surface_flux(ncol, nvar)  ! [kg/m2/s] times each variable's unit
    real(wp), intent(inout) :: t_skin(ncol)           ! [K]

    real(wp), parameter :: restore = 2.0_wp*pi/day    ! [1/s]
    real(wp) :: sunshine     ! absorbed by the ground [W/m2]
    real(wp) :: t_air        ! at the lowest level [K]
    real(wp) :: gain         ! the surface's net gain of energy [W/m2]
    real(wp) :: stiffness    ! how fast that gain falls as the skin warms [W/m2/K]
    integer :: i

    sunshine = (1.0_wp - albedo)*noon_sunshine*max(-cos(2.0_wp*pi*time/day), 0.0_wp)

    !$acc parallel loop gang vector private(t_air, gain, stiffness) &
    !$acc   present(exner_half, land, t_deep, state, exchange, surface_flux, t_skin)
    do i = 1, ncol
      if (land(i) > 0.5_wp) then
        t_air = state(i, 1, ithl)*exner_half(i, 1)
        gain = sunshine + stefan*(sky_emissivity*t_air**4 - t_skin(i)**4) &
               - cp_dry*exner_half(i, 1)*surface_flux(i, ithl) &
               - latent_heat*surface_flux(i, iqt)
        stiffness = 4.0_wp*stefan*t_skin(i)**3 + cp_dry*exchange(i, ithl)
        t_skin(i) = t_skin(i) + dt*(gain/soil_capacity - restore*(t_skin(i) - t_deep(i))) &
                    /(1.0_wp + dt*(stiffness/soil_capacity + restore))
      end if
    end do
  end subroutine land_temperature

  !================================================================================================
  ! The height of the boundary layer.
  !
  ! A parcel leaves the lowest level, a little warmer than its surroundings if the surface heats
  ! the air. The layer ends where the bulk Richardson number between the parcel and the air around
  ! it first passes the critical value, interpolated between the two levels on either side. The
  ! friction velocity adds to the shear, so that a neutral layer has a finite depth.
  !================================================================================================
  subroutine boundary_layer_height(ncol, nlev, z_full, state, ustar, inv_obukhov, pbl_height)
    integer, intent(in) :: ncol, nlev
    real(wp), intent(in) :: z_full(ncol, nlev)       ! height above the ground [m]
    real(wp), intent(in) :: state(ncol, nlev, nvar)
    real(wp), intent(in) :: ustar(ncol)              ! friction velocity [m/s]
    real(wp), intent(in) :: inv_obukhov(ncol)        ! 1/L [1/m]
    real(wp), intent(out) :: pbl_height(ncol)        ! [m]

    real(wp) :: convective        ! 0 in stable or neutral air, rising to 1 in free convection
    real(wp) :: thv_parcel, thv   ! virtual potential temperatures [K]
    real(wp) :: shear             ! squared difference in wind from the lowest level [m2/s2]
    real(wp) :: ri, ri_below      ! bulk Richardson numbers
    real(wp) :: height
    logical :: found
    integer :: i, k

    !$acc parallel loop gang vector present(z_full, state, ustar, inv_obukhov, pbl_height) &
    !$acc   private(convective, thv_parcel, thv, shear, ri, ri_below, height, found)
    do i = 1, ncol
      convective = min(max(-100.0_wp*inv_obukhov(i), 0.0_wp), 1.0_wp)
      thv_parcel = state(i, 1, ithl)*(1.0_wp + virtual*state(i, 1, iqt)) &
                   + convective*thermal_excess

      height = z_full(i, nlev)
      ri_below = 0.0_wp
      found = .false.
      !$acc loop seq
      do k = 2, nlev
        if (.not. found) then
          thv = state(i, k, ithl)*(1.0_wp + virtual*state(i, k, iqt))
          shear = (state(i, k, iu) - state(i, 1, iu))**2 &
                  + (state(i, k, iv) - state(i, 1, iv))**2 + 100.0_wp*ustar(i)**2
          ri = grav*(thv - thv_parcel)*(z_full(i, k) - z_full(i, 1))/(thv_parcel*shear)
          if (ri > ri_critical) then
            height = z_full(i, k - 1) + (z_full(i, k) - z_full(i, k - 1)) &
                     *(ri_critical - ri_below)/(ri - ri_below)
            found = .true.
          end if
          ri_below = ri
        end if
      end do
      pbl_height(i) = height
    end do
  end subroutine boundary_layer_height

  !================================================================================================
  ! The length that the mixing length approaches far from the ground.
  !
  ! It is a fixed share of the column's mean height, weighted by mass and by the turbulent velocity
  ! q = sqrt(2 TKE). A shallow night-time layer thus gets small eddies and a deep convective one
  ! large eddies, with no switch between the two.
  !================================================================================================
  subroutine largest_eddies(ncol, nlev, z_half, mass, tke, l_asymptotic)
    integer, intent(in) :: ncol, nlev
    real(wp), intent(in) :: z_half(ncol, nlev)    ! height above the ground [m]
    real(wp), intent(in) :: mass(ncol, nlev)      ! of each layer [kg/m2]
    real(wp), intent(in) :: tke(ncol, nlev)       ! [m2/s2]
    real(wp), intent(out) :: l_asymptotic(ncol)   ! [m]

    real(wp) :: weight, total, moment
    integer :: i, k

    !$acc parallel loop gang private(total, moment) present(z_half, mass, tke, l_asymptotic)
    do i = 1, ncol
      total = 0.0_wp
      moment = 0.0_wp
      !$acc loop vector private(weight) reduction(+:total, moment)
      do k = 2, nlev
        weight = 0.5_wp*(mass(i, k - 1) + mass(i, k))*sqrt(2.0_wp*tke(i, k))
        total = total + weight
        moment = moment + weight*z_half(i, k)
      end do
      l_asymptotic(i) = max(eddy_share*moment/total, l_free)
    end do
  end subroutine largest_eddies

  !================================================================================================
  ! The deformation of the horizontal wind, and the horizontal diffusivity that follows from it.
  !
  !   deformation = (du/dx - dv/dy)**2 + (du/dy + dv/dx)**2
  !
  ! It also produces TKE, which matters at fronts and in the lee of hills. Differences are centred
  ! and taken along the model's levels, whose slope is small at this grid spacing. The diffusivity
  ! is Smagorinsky's, capped at what an explicit step can take.
  !================================================================================================
  subroutine horizontal_deformation(nx, ny, nlev, dx, dt, state, deformation, k_horizontal)
    integer, intent(in) :: nx, ny, nlev
    real(wp), intent(in) :: dx                            ! grid spacing [m]
    real(wp), intent(in) :: dt                            ! [s]
    real(wp), intent(in) :: state(nx, ny, nlev, nvar)
    real(wp), intent(out) :: deformation(nx, ny, nlev)    ! on full levels [1/s2]
    real(wp), intent(out) :: k_horizontal(nx, ny, nlev)   ! on full levels [m2/s]

    real(wp) :: per_2dx, length_squared, k_stable
    real(wp) :: stretching, shearing                      ! [1/s]
    integer :: i, j, k, east, west, north, south

    per_2dx = 0.5_wp/dx
    length_squared = (smagorinsky*dx)**2
    k_stable = explicit_limit*dx**2/dt

    !$acc parallel present(state, deformation, k_horizontal)
    !$acc loop gang collapse(2)
    do k = 1, nlev
      do j = 1, ny
        !$acc loop vector private(east, west, north, south, stretching, shearing)
        do i = 1, nx
          east = merge(1, i + 1, i == nx)
          west = merge(nx, i - 1, i == 1)
          north = merge(1, j + 1, j == ny)
          south = merge(ny, j - 1, j == 1)

          stretching = per_2dx*(state(east, j, k, iu) - state(west, j, k, iu) &
                                - state(i, north, k, iv) + state(i, south, k, iv))
          shearing = per_2dx*(state(i, north, k, iu) - state(i, south, k, iu) &
                              + state(east, j, k, iv) - state(west, j, k, iv))

          deformation(i, j, k) = stretching**2 + shearing**2
          k_horizontal(i, j, k) = min(length_squared*sqrt(deformation(i, j, k)), k_stable)
        end do
      end do
    end do
    !$acc end parallel
  end subroutine horizontal_deformation

  !================================================================================================
  ! Turbulent form drag from hills of less than a few kilometres across.
  !
  ! Raising the roughness length would put all of this drag at the surface, and spoil the 10 m
  ! wind. It is spread over the lowest kilometre or so instead, as a deceleration
  !
  !   du/dt = -drag hill_height**2 exp(-(z / depth)**1.5) z**(-1.2) |u| u,
  !
  ! which results from summing over a spectrum of hills, each felt up to a height like its width.
  ! Near the ground the time scale is shorter than a step, so the new wind is used for u.
  !================================================================================================
  subroutine form_drag(ncol, nlev, dt, z_full, hill_height, state)
    integer, intent(in) :: ncol, nlev
    real(wp), intent(in) :: dt                    ! [s]
    real(wp), intent(in) :: z_full(ncol, nlev)    ! height above the ground [m]
    real(wp), intent(in) :: hill_height(ncol)     ! standard deviation of the subgrid terrain [m]
    real(wp), intent(inout) :: state(ncol, nlev, nvar)

    real(wp), parameter :: drag = 2.0e-7_wp       ! [m**(-1.8)]
    real(wp), parameter :: depth = 1500.0_wp      ! [m]
    real(wp) :: z, speed
    real(wp) :: rate                              ! of the deceleration [1/s]
    integer :: i, k

    !$acc parallel loop gang vector collapse(2) private(z, speed, rate) &
    !$acc   present(z_full, hill_height, state)
    do k = 1, nlev
      do i = 1, ncol
        if (hill_height(i) > 0.0_wp) then
          z = z_full(i, k)
          speed = sqrt(state(i, k, iu)**2 + state(i, k, iv)**2)
          rate = drag*hill_height(i)**2*speed*exp(-(z/depth)*sqrt(z/depth) - 1.2_wp*log(z))
          state(i, k, iu) = state(i, k, iu)/(1.0_wp + dt*rate)
          state(i, k, iv) = state(i, k, iv)/(1.0_wp + dt*rate)
        end if
      end do
    end do
  end subroutine form_drag

  !================================================================================================
  ! Transport of heat and water by thermals.
  !
  ! In a convective layer the largest eddies carry surface air right up to the inversion, whatever
  ! the local gradient. Diffusion alone cannot do that, and leaves the layer too unstable and too
  ! moist near the ground. The missing flux is a share of the last step's surface flux,
  !
  !   flux(z) = thermal_share surface_flux (27 / 4) (z / h) (1 - z / h)**2,
  !
  ! which peaks at a third of the layer's height h. It vanishes at the ground and from h upwards,
  ! so it adds nothing to a column. It fades out as the surface layer turns neutral.
  !================================================================================================
  subroutine thermals(ncol, nlev, dt, z_half, mass, inv_obukhov, pbl_height, surface_flux, state)
    integer, intent(in) :: ncol, nlev
    real(wp), intent(in) :: dt                        ! [s]
    real(wp), intent(in) :: z_half(ncol, nlev)        ! height above the ground [m]
    real(wp), intent(in) :: mass(ncol, nlev)          ! of each layer [kg/m2]
    real(wp), intent(in) :: inv_obukhov(ncol)         ! 1/L [1/m]
    real(wp), intent(in) :: pbl_height(ncol)          ! [m]
    real(wp), intent(in) :: surface_flux(ncol, nvar)  ! [kg/m2/s] times each variable's unit
    real(wp), intent(inout) :: state(ncol, nlev, nvar)

    real(wp), parameter :: thermal_share = 0.4_wp
    real(wp) :: convection          ! -h/L where that is positive
    real(wp) :: strength            ! the flux's peak, as a share of the surface flux
    real(wp) :: bottom, top         ! the cell's faces, as shares of h
    real(wp) :: convergence         ! what the cell keeps of a unit surface flux [m2 s/kg]
    integer :: i, k

    !$acc parallel present(z_half, mass, inv_obukhov, pbl_height, surface_flux, state)
    !$acc loop gang vector collapse(2) private(convection, strength, bottom, top, convergence)
    do k = 1, nlev
      do i = 1, ncol
        convection = max(-pbl_height(i)*inv_obukhov(i), 0.0_wp)
        strength = thermal_share*convection/(convection + 5.0_wp)

        bottom = min(z_half(i, k)/pbl_height(i), 1.0_wp)
        top = 1.0_wp
        if (k < nlev) top = min(z_half(i, k + 1)/pbl_height(i), 1.0_wp)

        convergence = 6.75_wp*strength*dt/mass(i, k) &
                      *(bottom*(1.0_wp - bottom)**2 - top*(1.0_wp - top)**2)
        state(i, k, ithl) = state(i, k, ithl) + convergence*surface_flux(i, ithl)
        state(i, k, iqt) = state(i, k, iqt) + convergence*surface_flux(i, iqt)
      end do
    end do
    !$acc end parallel
  end subroutine thermals

  !================================================================================================
  ! Horizontal diffusion of the state.
  !
  ! Each face of a cell conducts by the mean of mass times diffusivity on its two sides. Both cells
  ! compute the same flux through it, so what one loses the other gains. All tendencies are formed
  ! before any is applied, since each needs its neighbours' old values.
  !================================================================================================
  subroutine horizontal_diffusion(nx, ny, nlev, dx, dt, mass, k_horizontal, tendency, state)
    integer, intent(in) :: nx, ny, nlev
    real(wp), intent(in) :: dx                              ! grid spacing [m]
    real(wp), intent(in) :: dt                              ! [s]
    real(wp), intent(in) :: mass(nx, ny, nlev)              ! of each layer [kg/m2]
    real(wp), intent(in) :: k_horizontal(nx, ny, nlev)      ! [m2/s]
    real(wp), intent(out) :: tendency(nx, ny, nlev, nvar)   ! work space
    real(wp), intent(inout) :: state(nx, ny, nlev, nvar)

    real(wp) :: own                                     ! mass times diffusivity in this cell
    real(wp) :: to_east, to_west, to_north, to_south    ! twice the faces' conductances
    real(wp) :: factor, centre
    integer :: i, j, k, n, east, west, north, south

    !$acc parallel present(mass, k_horizontal, tendency, state)
    !$acc loop gang collapse(2)
    do k = 1, nlev
      do j = 1, ny
        !$acc loop vector private(east, west, north, south, own, factor, centre) &
        !$acc   private(to_east, to_west, to_north, to_south)
        do i = 1, nx
          east = merge(1, i + 1, i == nx)
          west = merge(nx, i - 1, i == 1)
          north = merge(1, j + 1, j == ny)
          south = merge(ny, j - 1, j == 1)

          own = mass(i, j, k)*k_horizontal(i, j, k)
          to_east = own + mass(east, j, k)*k_horizontal(east, j, k)
          to_west = own + mass(west, j, k)*k_horizontal(west, j, k)
          to_north = own + mass(i, north, k)*k_horizontal(i, north, k)
          to_south = own + mass(i, south, k)*k_horizontal(i, south, k)
          factor = 0.5_wp/(mass(i, j, k)*dx**2)

          !$acc loop seq
          do n = 1, nvar
            centre = state(i, j, k, n)
            tendency(i, j, k, n) = factor*(to_east*(state(east, j, k, n) - centre) &
                                           + to_west*(state(west, j, k, n) - centre) &
                                           + to_north*(state(i, north, k, n) - centre) &
                                           + to_south*(state(i, south, k, n) - centre))
          end do
        end do
      end do
    end do
    !$acc end parallel

    !$acc parallel loop gang collapse(3) present(tendency, state)
    do n = 1, nvar
      do k = 1, nlev
        do j = 1, ny
          !$acc loop vector
          do i = 1, nx
            state(i, j, k, n) = state(i, j, k, n) + dt*tendency(i, j, k, n)
          end do
        end do
      end do
    end do
  end subroutine horizontal_diffusion

  !================================================================================================
  ! Vertical diffusion of the state, backward in time.
  !
  ! With g(k) = dt rho K / dz on half level k, the new values x of one variable in one column obey
  !
  !   -g(k) x(k-1) + (mass(k) + g(k) + g(k+1)) x(k) - g(k+1) x(k+1) = mass(k) x_old(k).
  !
  ! At the ground g(1) is dt times the exchange coefficient and x(0) is the surface's value; at the
  ! top g is zero. The matrix is diagonally dominant, so elimination needs no pivoting, and the
  ! solution has no new extremes whatever the step.
  !
  ! The upward sweep leaves x(k) = offset(k) + ratio(k) x(k+1), and the downward sweep solves that.
  ! The surface flux is taken from the new values, as the solver saw it, so the budgets close.
  !================================================================================================
  subroutine vertical_diffusion(ncol, nlev, dt, z_full, rho_half, mass, km, kh, exchange, &
                                surface_value, state, surface_flux, surface_input)
    integer, intent(in) :: ncol, nlev
    real(wp), intent(in) :: dt                            ! [s]
    real(wp), intent(in) :: z_full(ncol, nlev)            ! height above the ground [m]
    real(wp), intent(in) :: rho_half(ncol, nlev)          ! density [kg/m3]
    real(wp), intent(in) :: mass(ncol, nlev)              ! of each layer [kg/m2]
    real(wp), intent(in) :: km(ncol, nlev)                ! diffusivity of momentum [m2/s]
    real(wp), intent(in) :: kh(ncol, nlev)                ! diffusivity of heat and water [m2/s]
    real(wp), intent(in) :: exchange(ncol, nvar)          ! with the surface [kg/m2/s]
    real(wp), intent(in) :: surface_value(ncol, nvar)
    real(wp), intent(inout) :: state(ncol, nlev, nvar)
    real(wp), intent(out) :: surface_flux(ncol, nvar)     ! [kg/m2/s] times each variable's unit
    real(wp), intent(inout) :: surface_input(ncol, nvar)  ! that flux, summed over time

    real(wp) :: ratio(max_levels), offset(max_levels)
    real(wp) :: g_below, g_above              ! [kg/m2]
    real(wp) :: ratio_below, offset_below
    real(wp) :: diffusivity, pivot, solution
    integer :: i, k, n

    ! One thread for each variable in each column.
    !$acc parallel num_gangs((nvar*ncol + 127)/128) vector_length(128) &
    !$acc   present(z_full, rho_half, mass, km, kh, exchange, surface_value) &
    !$acc   present(state, surface_flux, surface_input)
    !$acc loop gang vector collapse(2) private(ratio, offset, g_below, g_above) &
    !$acc   private(ratio_below, offset_below, diffusivity, pivot, solution)
    do n = 1, nvar
      do i = 1, ncol
        g_below = dt*exchange(i, n)
        ratio_below = 0.0_wp
        offset_below = surface_value(i, n)

        !$acc loop seq
        do k = 1, nlev
          if (k < nlev) then
            if (n == iu .or. n == iv) then
              diffusivity = km(i, k + 1)
            else
              diffusivity = kh(i, k + 1)
            end if
            g_above = dt*rho_half(i, k + 1)*diffusivity/(z_full(i, k + 1) - z_full(i, k))
          else
            g_above = 0.0_wp
          end if

          pivot = 1.0_wp/(mass(i, k) + g_above + g_below*(1.0_wp - ratio_below))
          ratio(k) = pivot*g_above
          offset(k) = pivot*(mass(i, k)*state(i, k, n) + g_below*offset_below)

          g_below = g_above
          ratio_below = ratio(k)
          offset_below = offset(k)
        end do

        solution = 0.0_wp
        !$acc loop seq
        do k = nlev, 1, -1
          solution = offset(k) + ratio(k)*solution
          state(i, k, n) = solution
        end do

        surface_flux(i, n) = exchange(i, n)*(surface_value(i, n) - solution)
        surface_input(i, n) = surface_input(i, n) + dt*surface_flux(i, n)
      end do
    end do
    !$acc end parallel
  end subroutine vertical_diffusion

  !================================================================================================
  ! Vertical transport of TKE by the turbulence itself.
  !
  ! This is what lets a convective layer eat into the inversion above it, where TKE is only ever
  ! destroyed. The term is small beside production and dissipation, so an explicit step will do,
  ! with each weight capped so that the result is a mean of its neighbours and stays positive.
  ! The value at the ground is a boundary condition and passes through unchanged.
  !================================================================================================
  subroutine transport_tke(ncol, nlev, dt, z_half, km, tke_local, tke)
    integer, intent(in) :: ncol, nlev
    real(wp), intent(in) :: dt                      ! [s]
    real(wp), intent(in) :: z_half(ncol, nlev)      ! height above the ground [m]
    real(wp), intent(in) :: km(ncol, nlev)          ! diffusivity of momentum [m2/s]
    real(wp), intent(in) :: tke_local(ncol, nlev)   ! after production and dissipation [m2/s2]
    real(wp), intent(out) :: tke(ncol, nlev)        ! after transport as well [m2/s2]

    real(wp), parameter :: weight_max = 0.25_wp
    real(wp) :: from_below, from_above              ! the neighbours' weights
    integer :: i, k, above

    !$acc parallel loop present(tke_local, tke)
    do i = 1, ncol
      tke(i, 1) = tke_local(i, 1)
    end do

    !$acc parallel loop collapse(2) private(above, from_below, from_above) &
    !$acc   present(z_half, km, tke_local, tke)
    do k = 2, nlev
      do i = 1, ncol
        from_below = dt*tke_mixing*0.5_wp*(km(i, k - 1) + km(i, k)) &
                     /(z_half(i, k) - z_half(i, k - 1))**2

        ! Nothing passes through the top.
        above = min(k + 1, nlev)
        from_above = 0.0_wp
        if (above > k) then
          from_above = dt*tke_mixing*0.5_wp*(km(i, k) + km(i, above)) &
                       /(z_half(i, above) - z_half(i, k))**2
        end if

        tke(i, k) = tke_local(i, k) &
                    + min(from_below, weight_max)*(tke_local(i, k - 1) - tke_local(i, k)) &
                    + min(from_above, weight_max)*(tke_local(i, above) - tke_local(i, k))
      end do
    end do
  end subroutine transport_tke

  !================================================================================================
  ! What a weather station would measure: the temperature at 2 m, and the wind and gusts at 10 m.
  !
  ! The similarity profiles that gave the fluxes also give the values between the surface and the
  ! lowest level. Heights count from the roughness length, so that they stay above it in a forest.
  ! Gusts scale with the friction velocity, and grow in convection, where large eddies bring down
  ! the wind from the top of the boundary layer.
  !================================================================================================
  subroutine screen_level(ncol, nlev, z_full, exner_half, z0m, z0h, ustar, inv_obukhov, &
                          pbl_height, t_skin, state, t_2m, wind_10m, gust)
    integer, intent(in) :: ncol, nlev
    real(wp), intent(in) :: z_full(ncol, nlev)       ! height above the ground [m]
    real(wp), intent(in) :: exner_half(ncol, nlev)   ! temperature over potential temperature
    real(wp), intent(in) :: z0m(ncol), z0h(ncol)     ! roughness lengths [m]
    real(wp), intent(in) :: ustar(ncol)              ! friction velocity [m/s]
    real(wp), intent(in) :: inv_obukhov(ncol)        ! 1/L [1/m]
    real(wp), intent(in) :: pbl_height(ncol)         ! [m]
    real(wp), intent(in) :: t_skin(ncol)             ! [K]
    real(wp), intent(in) :: state(ncol, nlev, nvar)
    real(wp), intent(out) :: t_2m(ncol)              ! [K]
    real(wp), intent(out) :: wind_10m(ncol)          ! [m/s]
    real(wp), intent(out) :: gust(ncol)              ! [m/s]

    real(wp), parameter :: thermometer = 2.0_wp, anemometer = 10.0_wp  ! heights [m]
    real(wp) :: z, per_l
    real(wp) :: at_level, at_station   ! a profile's value at the two heights
    real(wp) :: theta_skin, theta
    real(wp) :: convection             ! -h/L where that is positive
    integer :: i

    !$acc parallel loop gang vector &
    !$acc   private(z, per_l, at_level, at_station, theta_skin, theta, convection) &
    !$acc   present(z_full, exner_half, z0m, z0h, ustar, inv_obukhov, pbl_height, t_skin, state) &
    !$acc   present(t_2m, wind_10m, gust)
    do i = 1, ncol
      z = z_full(i, 1)
      per_l = inv_obukhov(i)

      at_level = log(z/z0h(i)) - psi_heat(z*per_l) + psi_heat(z0h(i)*per_l)
      at_station = log(1.0_wp + thermometer/z0h(i)) - psi_heat((thermometer + z0h(i))*per_l) &
                   + psi_heat(z0h(i)*per_l)
      theta_skin = t_skin(i)/exner_half(i, 1)
      theta = theta_skin + (state(i, 1, ithl) - theta_skin)*at_station/at_level
      t_2m(i) = theta*exner_half(i, 1) - grav*thermometer/cp_dry

      at_level = log(z/z0m(i)) - psi_momentum(z*per_l) + psi_momentum(z0m(i)*per_l)
      at_station = log(1.0_wp + anemometer/z0m(i)) - psi_momentum((anemometer + z0m(i))*per_l) &
                   + psi_momentum(z0m(i)*per_l)
      wind_10m(i) = sqrt(state(i, 1, iu)**2 + state(i, 1, iv)**2)*at_station/at_level

      convection = max(-pbl_height(i)*per_l, 0.0_wp)
      gust(i) = wind_10m(i) + gust_factor*ustar(i)*(1.0_wp + convection/24.0_wp)**(1.0_wp/3.0_wp)
    end do
  end subroutine screen_level

  !================================================================================================
  ! What a satellite would see: the total cloud cover and the liquid water path.
  !
  ! Cloud in adjacent levels overlaps as far as it can, and layers with clear air between them
  ! overlap at random. Going up, the clear share of the sky shrinks only where a level holds more
  ! cloud than the one below it.
  !================================================================================================
  subroutine column_cloud(ncol, nlev, mass, cloud, liquid, cloud_cover, water_path)
    integer, intent(in) :: ncol, nlev
    real(wp), intent(in) :: mass(ncol, nlev)      ! of each layer [kg/m2]
    real(wp), intent(in) :: cloud(ncol, nlev)     ! cloud fraction
    real(wp), intent(in) :: liquid(ncol, nlev)    ! cloud water [kg/kg]
    real(wp), intent(out) :: cloud_cover(ncol)    ! from 0 to 1
    real(wp), intent(out) :: water_path(ncol)     ! [kg/m2]

    real(wp), parameter :: overcast = 1.0_wp - 1.0e-6_wp  ! keeps the divisor from zero
    real(wp) :: clear, path
    integer :: i, k

    !$acc parallel loop gang vector private(clear, path) &
    !$acc   present(mass, cloud, liquid, cloud_cover, water_path)
    do i = 1, ncol
      clear = 1.0_wp
      path = 0.0_wp
      !$acc loop seq
      do k = 2, nlev
        clear = clear*(1.0_wp - max(cloud(i, k), cloud(i, k - 1))) &
                /(1.0_wp - min(cloud(i, k - 1), overcast))
        path = path + 0.5_wp*(mass(i, k - 1) + mass(i, k))*liquid(i, k)
      end do
      cloud_cover(i) = 1.0_wp - min(clear, 1.0_wp)
      water_path(i) = path
    end do
  end subroutine column_cloud

  !================================================================================================
  ! The closure: subgrid cloud, TKE and the eddy diffusivities on every half level.
  !
  ! Cloud. Within a cell the saturation deficit is taken to be Gaussian. Its mean comes from the
  ! state, linearised about the liquid-water temperature, and its spread sigma from the balance
  ! between the production and dissipation of variance. With Q the mean over sigma,
  !
  !   cloud  = (1 + erf(Q / sqrt(2))) / 2
  !   liquid = sigma (cloud Q + exp(-Q**2 / 2) / sqrt(2 pi)).
  !
  ! Buoyancy. Saturated air that rises is warmed by condensation, so a profile that is stable when
  ! clear may be unstable when cloudy. The squared buoyancy frequency N**2 is the mean of its clear
  ! and cloudy values, weighted by the cloud fraction.
  !
  ! Length. The mixing length l is karman z near the ground and levels off at the size of the
  ! largest eddies, which falls to l_free above the boundary layer. Stable air limits it further.
  !
  ! TKE. In terms of q = sqrt(2 TKE), and without transport,
  !
  !   dq/dt = l (sm S**2 - sh N**2) - q**2 / (b1 l),
  !
  ! where S is the shear. Sources are stepped forward and sinks backward, which keeps q positive.
  !
  ! Each of these needs the others: sigma needs l and sh, which need N and q, which need the cloud.
  ! A few damped iterations from the last step's q settle them. The diffusivities are then
  ! km = l q sm and kh = l q sh. Their ratio, the turbulent Prandtl number, is 0.8 in neutral air,
  ! and grows with stability, where waves still carry momentum but little heat.
  !
  ! Overshoot. A local closure lets the diffusivity drop to nothing from one level to the next,
  ! and with a long step neighbouring levels then decouple by turns. A last sweep up the column
  ! lets each level inherit a share of the mixing below it.
  !================================================================================================
  subroutine closure(ncol, nlev, dt, z_full, z_half, p_half, exner_half, state, deformation, &
                     ustar, pbl_height, l_asymptotic, tke, tke_local, km, kh, cloud, liquid)
    integer, intent(in) :: ncol, nlev
    real(wp), intent(in) :: dt                        ! [s]
    real(wp), intent(in) :: z_full(ncol, nlev)        ! heights above the ground [m]
    real(wp), intent(in) :: z_half(ncol, nlev)
    real(wp), intent(in) :: p_half(ncol, nlev)        ! pressure [Pa]
    real(wp), intent(in) :: exner_half(ncol, nlev)    ! temperature over potential temperature
    real(wp), intent(in) :: state(ncol, nlev, nvar)
    real(wp), intent(in) :: deformation(ncol, nlev)   ! of the horizontal wind [1/s2]
    real(wp), intent(in) :: ustar(ncol)               ! friction velocity [m/s]
    real(wp), intent(in) :: pbl_height(ncol)          ! [m]
    real(wp), intent(in) :: l_asymptotic(ncol)        ! size of the largest eddies [m]
    real(wp), intent(in) :: tke(ncol, nlev)           ! at the start of the step [m2/s2]
    real(wp), intent(out) :: tke_local(ncol, nlev)    ! after production and dissipation [m2/s2]
    real(wp), intent(out) :: km(ncol, nlev)           ! diffusivity of momentum [m2/s]
    real(wp), intent(out) :: kh(ncol, nlev)           ! diffusivity of heat and water [m2/s]
    real(wp), intent(out) :: cloud(ncol, nlev)        ! cloud fraction
    real(wp), intent(out) :: liquid(ncol, nlev)       ! cloud water [kg/kg]

    real(wp), parameter :: sqrt_half = sqrt(0.5_wp), gauss_peak = 1.0_wp/sqrt(2.0_wp*pi)
    real(wp), parameter :: q_min = sqrt(2.0_wp*tke_min)

    real(wp) :: mean(nvar)             ! the state on this half level
    real(wp) :: slope(nvar)            ! its vertical gradient
    real(wp) :: dz, upper              ! distance between the full levels, and the upper's weight
    real(wp) :: shear                  ! S**2 [1/s2]
    real(wp) :: t_liquid               ! liquid-water temperature [K]
    real(wp) :: e_sat, q_sat, dq_sat   ! saturation at t_liquid, and its slope with temperature
    real(wp) :: condensing             ! share of an excess of water that condenses
    real(wp) :: excess, excess_slope   ! mean saturation excess [kg/kg], and its gradient
    real(wp) :: sigma, normalised      ! its spread, and Q
    real(wp) :: fraction, water        ! cloud fraction and cloud water
    real(wp) :: per_thv                ! gravity over virtual potential temperature
    real(wp) :: n2_clear, n2_cloud, n2 ! N**2 in clear air, what cloud adds, and the mean [1/s2]
    real(wp) :: largest, l_neutral, l  ! length scales [m]
    real(wp) :: q_old, q, q_new        ! turbulent velocities [m/s]
    real(wp) :: gh, sm, sh             ! stability, and the stability functions
    real(wp) :: source, sink           ! of q: [m/s2] and [1/s]
    real(wp) :: km_below, kh_below
    integer :: i, k, n, iteration

    ! One thread per column, because the overshoot runs up it. The arrays hold the columns side by
    ! side, so that neighbouring threads read neighbouring words.
    !$acc parallel vector_length(96) &
    !$acc   present(z_full, z_half, p_half, exner_half, state, deformation, ustar, pbl_height) &
    !$acc   present(l_asymptotic, tke, tke_local, km, kh, cloud, liquid)
    !$acc loop gang vector private(mean, slope, dz, upper, shear, t_liquid, e_sat, q_sat, dq_sat) &
    !$acc   private(condensing, excess, excess_slope, sigma, normalised, fraction, water) &
    !$acc   private(per_thv, n2_clear, n2_cloud, n2, largest, l_neutral, l, q_old, q, q_new) &
    !$acc   private(gh, sm, sh, source, sink, km_below, kh_below)
    do i = 1, ncol
      ! The ground, where the surface layer does the mixing.
      tke_local(i, 1) = max(surface_tke*ustar(i)**2, tke_min)
      km(i, 1) = 0.0_wp
      kh(i, 1) = 0.0_wp
      cloud(i, 1) = 0.0_wp
      liquid(i, 1) = 0.0_wp

      do k = 2, nlev
        ! The state and its gradients on the half level.
        dz = z_full(i, k) - z_full(i, k - 1)
        upper = (z_half(i, k) - z_full(i, k - 1))/dz
        do n = 1, nvar
          mean(n) = upper*state(i, k, n) + (1.0_wp - upper)*state(i, k - 1, n)
          slope(n) = (state(i, k, n) - state(i, k - 1, n))/dz
        end do
        shear = slope(iu)**2 + slope(iv)**2 + shear_min &
                + upper*deformation(i, k) + (1.0_wp - upper)*deformation(i, k - 1)

        ! Saturation, linearised about the liquid-water temperature.
        t_liquid = mean(ithl)*exner_half(i, k)
        e_sat = e_melt*exp(magnus_a*(t_liquid - t_melt)/(t_liquid - magnus_b))
        q_sat = rd_over_rv*e_sat/(p_half(i, k) - (1.0_wp - rd_over_rv)*e_sat)
        dq_sat = latent_heat*q_sat/(r_vapour*t_liquid**2)
        condensing = 1.0_wp/(1.0_wp + lv_over_cp*dq_sat)
        excess = condensing*(mean(iqt) - q_sat)
        excess_slope = condensing*(slope(iqt) - dq_sat*exner_half(i, k)*slope(ithl))

        ! Stratification in clear air, and what condensation adds to it.
        per_thv = grav/(mean(ithl)*(1.0_wp + virtual*mean(iqt)))
        n2_clear = per_thv*((1.0_wp + virtual*mean(iqt))*slope(ithl) &
                            + virtual*mean(ithl)*slope(iqt))
        n2_cloud = per_thv*(lv_over_cp/exner_half(i, k) - mean(ithl)/rd_over_rv)*excess_slope

        ! The mixing length in neutral air.
        largest = l_free + (l_asymptotic(i) - l_free)/(1.0_wp + (z_half(i, k)/pbl_height(i))**4)
        l_neutral = karman*z_half(i, k)*largest/(karman*z_half(i, k) + largest)

        q_old = sqrt(2.0_wp*tke(i, k))
        q = q_old
        q_new = q_old
        l = l_neutral
        sm = sm_neutral
        sh = sh_neutral
        fraction = 0.0_wp
        water = 0.0_wp
        do iteration = 1, closure_iterations
          ! Subgrid cloud. Six spreads from saturation, a cell is all clear or all cloud.
          sigma = sqrt(b2*sh*(l*excess_slope)**2 + sigma_min**2)
          normalised = min(max(excess/sigma, -6.0_wp), 6.0_wp)
          fraction = 0.5_wp*(1.0_wp + erf(sqrt_half*normalised))
          water = max(fraction*excess + sigma*gauss_peak*exp(-0.5_wp*normalised**2), 0.0_wp)
          n2 = n2_clear + fraction*n2_cloud

          ! Length scale and stability functions.
          l = l_neutral
          if (n2 > 0.0_wp) then
            l = max(min(l_neutral, buoyancy_limit*q/sqrt(n2)), l_min)
          end if
          gh = min(max(-n2*(l/q)**2, -buoyancy_limit**2), gh_max)
          sh = sh_neutral/(1.0_wp - sh_slope*gh)
          sm = (sm_neutral + sm_coupling*sh*gh)/(1.0_wp - sm_slope*gh)

          ! Production and dissipation.
          source = l*(sm*shear + sh*max(-n2, 0.0_wp))
          sink = q/(b1*l) + l*sh*max(n2, 0.0_wp)/q
          q_new = max((q_old + dt*source)/(1.0_wp + dt*sink), q_min)
          q = 0.5_wp*(q + q_new)
        end do

        tke_local(i, k) = 0.5_wp*q_new**2
        km(i, k) = min(k_min + l*q_new*sm, k_max)
        kh(i, k) = min(k_min + l*q_new*sh, k_max)
        cloud(i, k) = fraction
        liquid(i, k) = water
      end do

      ! Overshoot, from the ground up.
      km_below = 0.0_wp
      kh_below = 0.0_wp
      do k = 2, nlev
        km_below = max(km(i, k), overshoot*km_below)
        kh_below = max(kh(i, k), overshoot*kh_below)
        km(i, k) = km_below
        kh(i, k) = kh_below
      end do
    end do
    !$acc end parallel
  end subroutine closure

end module turbulence
