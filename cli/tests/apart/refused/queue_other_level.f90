! Only the first level of an array of structures is on the device.
module m
type g
real(8), allocatable :: u(:)
real(8) :: w(6)
integer :: k
end type
end module
program main
  use m
  implicit none
  integer :: i, t, l
  integer, parameter :: n = 6
  type(g), target :: s(2)
real(8), pointer :: a(:), b(:)
  allocate(s(1)%u(n),s(2)%u(n))
 s(1)%u=1; s(2)%u=1
a=>s(1)%u
b=>s(2)%u
!$acc enter data copyin(a)
  do t = 1, 4
    !$acc parallel loop copy(b)
    do i = 1, n
      b(i) = 2*b(i) + i
    end do
  end do
  !$acc exit data delete(a)
print *, b
end program
