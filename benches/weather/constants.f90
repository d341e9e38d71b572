! Working precision, physical constants and the layout of the prognostic state.
module constants
  implicit none
  public

  integer, parameter :: wp = kind(1.0d0)

  real(wp), parameter :: pi = 3.14159265358979323846_wp
  real(wp), parameter :: grav = 9.80665_wp          ! gravity [m/s2]
  real(wp), parameter :: karman = 0.4_wp            ! von Karman's constant
  real(wp), parameter :: r_dry = 287.05_wp          ! gas constant of dry air [J/kg/K]
  real(wp), parameter :: r_vapour = 461.51_wp       ! gas constant of water vapour [J/kg/K]
  real(wp), parameter :: cp_dry = 1005.0_wp         ! heat capacity of dry air [J/kg/K]
  real(wp), parameter :: latent_heat = 2.501e6_wp   ! of vaporisation [J/kg]
  real(wp), parameter :: stefan = 5.670374e-8_wp    ! Stefan-Boltzmann constant [W/m2/K4]
  real(wp), parameter :: viscosity = 1.5e-5_wp      ! kinematic, of air [m2/s]
  real(wp), parameter :: p_ref = 1.0e5_wp           ! reference pressure [Pa]
  real(wp), parameter :: t_melt = 273.15_wp         ! melting point of ice [K]

  real(wp), parameter :: rd_over_rv = r_dry/r_vapour
  real(wp), parameter :: virtual = r_vapour/r_dry - 1.0_wp
  real(wp), parameter :: lv_over_cp = latent_heat/cp_dry

  ! The last index of the prognostic state.
  integer, parameter :: iu = 1      ! eastward wind [m/s]
  integer, parameter :: iv = 2      ! northward wind [m/s]
  integer, parameter :: ithl = 3    ! liquid-water potential temperature [K]
  integer, parameter :: iqt = 4     ! total water [kg/kg]
  integer, parameter :: nvar = 4
end module constants
