! A generic of a type's name has one procedure, and the call means the type's own constructor.
module m
  type field
    real(8), allocatable :: val(:)
  end type
  interface field
    module procedure like
  end interface
contains
  type(field) function like(other)
    type(field), intent(in) :: other
    allocate(like%val(size(other%val)))
  end function
end module
program p
  use m
  real(8) :: u(8)
  type(field) :: saved
  u = 1
  do it = 1, 3
    !$acc parallel loop copy(u)
    do i = 1, 8
      u(i) = 2*u(i) + i
    end do
    saved = field(u)
    print *, saved%val
  end do
end
