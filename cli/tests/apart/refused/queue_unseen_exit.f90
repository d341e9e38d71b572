! A call through a pointer takes the array off the device before the loop.
module m
real(8) :: q(6)
interface pull
module procedure p1
end interface
contains
subroutine p1()
!$acc exit data copyout(q)
end subroutine
end module
program main
  use m
  implicit none
  integer :: i, t, l
  integer, parameter :: n = 6
  procedure(p1), pointer :: f
  q = 1
f=>p1
!$acc enter data copyin(q)
call f()
  do t = 1, 4
    !$acc parallel loop copy(q)
    do i = 1, n
      q(i) = 2*q(i) + i
    end do
  end do
  print *, q
end program
