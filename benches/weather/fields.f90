! The model's grid and fields, and the case that it starts from: a moist boundary layer under an
! inversion, blowing over a hilly island in a doubly periodic sea.
module fields
  use constants
  implicit none
  public
  private :: set_surface, set_atmosphere

  integer, parameter :: nx = 120, ny = 100, ncol = nx*ny, nlev = 50
  real(wp), parameter :: dx = 2000.0_wp        ! grid spacing [m]
  real(wp), parameter :: model_top = 4000.0_wp ! [m]

  ! Fixed in time. Half level k lies below full level k, and heights are above the ground.
  real(wp), allocatable :: z_nominal(:), z_full(:, :), z_half(:, :), mass(:, :)
  real(wp), allocatable :: p_half(:, :), exner_half(:, :), rho_half(:, :)
  real(wp), allocatable :: land(:), z0_land(:), hill_height(:), wetness(:), t_deep(:)

  ! Carried from step to step.
  real(wp), allocatable :: state(:, :, :), tke(:, :), t_skin(:), ustar(:)
  real(wp), allocatable :: surface_flux(:, :), surface_input(:, :), cooled(:)

  ! Recomputed in every step.
  real(wp), allocatable :: z0m(:), z0h(:), inv_obukhov(:), exchange(:, :), surface_value(:, :)
  real(wp), allocatable :: pbl_height(:), l_asymptotic(:), deformation(:, :), k_horizontal(:, :)
  real(wp), allocatable :: km(:, :), kh(:, :), tke_local(:, :), cloud(:, :), liquid(:, :)
  real(wp), allocatable :: tendency(:, :, :), u_geo(:), v_geo(:), cooling(:), sponge(:)

  ! For output.
  real(wp), allocatable :: t_2m(:), wind_10m(:), gust(:), cloud_cover(:), water_path(:)

contains

  subroutine create_fields()
    allocate (z_nominal(nlev), u_geo(nlev), v_geo(nlev), cooling(nlev), sponge(nlev), &
              cooled(nlev), source=0.0_wp)
    allocate (land(ncol), z0_land(ncol), wetness(ncol), t_deep(ncol), t_skin(ncol), ustar(ncol), &
              z0m(ncol), z0h(ncol), inv_obukhov(ncol), pbl_height(ncol), l_asymptotic(ncol), &
              t_2m(ncol), wind_10m(ncol), gust(ncol), cloud_cover(ncol), water_path(ncol), &
              hill_height(ncol), source=0.0_wp)
    allocate (surface_flux(ncol, nvar), surface_input(ncol, nvar), exchange(ncol, nvar), &
              surface_value(ncol, nvar), source=0.0_wp)
    allocate (z_full(ncol, nlev), z_half(ncol, nlev), mass(ncol, nlev), p_half(ncol, nlev), &
              exner_half(ncol, nlev), rho_half(ncol, nlev), tke(ncol, nlev), &
              deformation(ncol, nlev), k_horizontal(ncol, nlev), km(ncol, nlev), kh(ncol, nlev), &
              tke_local(ncol, nlev), cloud(ncol, nlev), liquid(ncol, nlev), source=0.0_wp)
    allocate (state(ncol, nlev, nvar), tendency(ncol, nlev, nvar), source=0.0_wp)

    call set_surface()
    call set_atmosphere()

    !$acc enter data copyin(z_nominal, z_full, z_half, mass, p_half, exner_half, rho_half) &
    !$acc   copyin(land, z0_land, hill_height, wetness, t_deep) &
    !$acc   copyin(state, tke, t_skin, ustar, surface_flux, surface_input, cooled) &
    !$acc   create(z0m, z0h, inv_obukhov, exchange, surface_value, pbl_height, l_asymptotic) &
    !$acc   create(deformation, k_horizontal, km, kh, tke_local, cloud, liquid, tendency) &
    !$acc   create(u_geo, v_geo, cooling, sponge, t_2m, wind_10m, gust, cloud_cover, water_path)
  end subroutine create_fields

  subroutine set_surface()
    real(wp) :: x, y, coast
    integer :: i, j, c

    do j = 1, ny
      do i = 1, nx
        c = i + (j - 1)*nx
        x = 2.0_wp*pi*i/nx
        y = 2.0_wp*pi*j/ny
        coast = 0.2_wp - cos(x) - cos(y) + 0.35_wp*sin(3.0_wp*x + 2.0_wp*y)
        land(c) = merge(1.0_wp, 0.0_wp, coast > 0.0_wp)
        z0_land(c) = 0.05_wp + 0.2_wp*(1.0_wp + sin(7.0_wp*x)*cos(5.0_wp*y))
        hill_height(c) = 25.0_wp*max(coast, 0.0_wp)
        wetness(c) = 0.25_wp + 0.15_wp*sin(2.0_wp*x - 3.0_wp*y)
        t_deep(c) = 289.0_wp + 2.5_wp*sin(y) + 0.5_wp*cos(4.0_wp*x)
        t_skin(c) = t_deep(c) + 2.0_wp*land(c)
        ustar(c) = 0.3_wp
        ! The terrain's height waits here for set_atmosphere.
        z_half(c, 1) = 45.0_wp*max(coast, 0.0_wp)**2
      end do
    end do
  end subroutine set_surface

  subroutine set_atmosphere()
    real(wp), parameter :: scale_height = 8400.0_wp, p_sea = 101500.0_wp
    real(wp) :: eta(nlev + 1), terrain(ncol)
    real(wp) :: x, y, depth, z, above, inversion, eddy
    integer :: c, k

    do k = 1, nlev + 1
      x = real(k - 1, wp)/nlev
      eta(k) = 0.25_wp*x + 0.75_wp*x*x
    end do
    z_nominal = 0.5_wp*model_top*(eta(1:nlev) + eta(2:nlev + 1))
    terrain = z_half(:, 1)

    do k = 1, nlev
      do c = 1, ncol
        x = 2.0_wp*pi*(mod(c - 1, nx) + 1)/nx
        y = 2.0_wp*pi*((c - 1)/nx + 1)/ny
        depth = model_top - terrain(c)
        z_half(c, k) = depth*eta(k)
        z_full(c, k) = 0.5_wp*depth*(eta(k) + eta(k + 1))
        p_half(c, k) = p_sea*exp(-(terrain(c) + z_half(c, k))/scale_height)
        exner_half(c, k) = (p_half(c, k)/p_ref)**(r_dry/cp_dry)
        rho_half(c, k) = p_half(c, k)/(grav*scale_height)
        mass(c, k) = p_half(c, k)*(1.0_wp - exp(-depth*(eta(k + 1) - eta(k))/scale_height))/grav

        z = terrain(c) + z_full(c, k)
        inversion = 950.0_wp + 150.0_wp*sin(x + 2.0_wp*y)
        above = 0.5_wp + 0.5_wp*(z - inversion)/sqrt(3600.0_wp + (z - inversion)**2)
        eddy = sin(9.0_wp*x + 0.2_wp*k)*cos(8.0_wp*y)
        state(c, k, iu) = (8.0_wp + 0.001_wp*z)*z_full(c, k)/(z_full(c, k) + 12.0_wp) + eddy
        state(c, k, iv) = 2.0_wp*(1.0_wp - above) - 1.0_wp - 0.8_wp*eddy
        state(c, k, ithl) = 287.5_wp + above*(5.0_wp + 0.004_wp*z) + 0.1_wp*eddy
        state(c, k, iqt) = 7.6e-3_wp - above*(3.5e-3_wp + 0.7e-6_wp*z) + 1.0e-4_wp*eddy
        tke(c, k) = 0.01_wp + 0.4_wp*(1.0_wp - above)
      end do
    end do
  end subroutine set_atmosphere

end module fields
