! Domain totals and extremes, and the checks that the model makes on itself.
module budgets
  use, intrinsic :: iso_fortran_env, only: error_unit
  use constants
  implicit none
  private
  public :: totals, domain_totals, require_conserved, require_within

  ! Means over the columns of mass-weighted vertical integrals.
  type :: totals
    real(wp) :: heat       ! [K kg/m2]
    real(wp) :: water      ! [kg/m2]
    real(wp) :: kinetic    ! of the mean wind [J/m2]
    real(wp) :: turbulent  ! [J/m2]
  end type totals

  ! Rounding in sums of this length stays far below this share of a total.
  real(wp), parameter :: budget_tolerance = 1.0e-11_wp

contains

  function domain_totals(ncol, nlev, mass, state, tke) result(total)
    integer, intent(in) :: ncol, nlev
    real(wp), intent(in) :: mass(ncol, nlev), state(ncol, nlev, nvar), tke(ncol, nlev)
    type(totals) :: total
    real(wp) :: heat, water, kinetic, turbulent
    integer :: i, k

    heat = 0.0_wp
    water = 0.0_wp
    kinetic = 0.0_wp
    turbulent = 0.0_wp
    !$acc parallel loop gang vector collapse(2) num_gangs(256) present(mass, state, tke) &
    !$acc   reduction(+:heat, water, kinetic, turbulent)
    do k = 1, nlev
      do i = 1, ncol
        heat = heat + mass(i, k)*state(i, k, ithl)
        water = water + mass(i, k)*state(i, k, iqt)
        kinetic = kinetic + 0.5_wp*mass(i, k)*(state(i, k, iu)**2 + state(i, k, iv)**2)
        turbulent = turbulent + mass(i, k)*tke(i, k)
      end do
    end do
    total = totals(heat/ncol, water/ncol, kinetic/ncol, turbulent/ncol)
  end function domain_totals

  ! Stops the model unless a total has changed by just what its sources put in.
  subroutine require_conserved(name, before, sources, after)
    character(*), intent(in) :: name
    real(wp), intent(in) :: before, sources, after

    ! Written so that a NaN fails.
    if (abs(after - before - sources) <= budget_tolerance*abs(before)) return
    write (error_unit, '(3a, es14.6, a, es14.6)') 'self-check failed: ', name, ' changed by', &
      after - before, ' but its sources gave', sources
    stop 1
  end subroutine require_conserved

  ! Stops the model unless every value of a field lies between two bounds.
  subroutine require_within(name, n, field, lowest, highest)
    character(*), intent(in) :: name
    integer, intent(in) :: n
    real(wp), intent(in) :: field(n), lowest, highest
    integer :: outside

    outside = count(.not. (field >= lowest .and. field <= highest))
    if (outside == 0) return
    write (error_unit, '(a, i0, 3a, es10.3, a, es10.3)') 'self-check failed: ', outside, &
      ' values of ', name, ' lie outside ', lowest, ' to ', highest
    stop 1
  end subroutine require_within

end module budgets
