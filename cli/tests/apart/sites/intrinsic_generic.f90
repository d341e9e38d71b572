! A generic of an intrinsic's name has one procedure, and the call means the intrinsic.
module m
  interface sum
    module procedure how_many
  end interface
contains
  integer function how_many(names)
    character(*), intent(in) :: names(:)
    how_many = size(names)
  end function
end module
program p
  use m
  real(8) :: u(8)
  u = 1
  do it = 1, 3
    !$acc parallel loop copy(u)
    do i = 1, 8
      u(i) = 2*u(i) + i
    end do
    print *, sum(u)
  end do
end
