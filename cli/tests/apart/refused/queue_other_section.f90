! One column is on the device, and the region copies another.
program main
  implicit none
  integer :: i, t, l
  integer, parameter :: n = 6
  real(8) :: q(n,2)
  q = 1
  !$acc enter data copyin(q(:,1))
  do t = 1, 4
    !$acc parallel loop copy(q(:,2))
    do i = 1, n
      q(i,2) = 2*q(i,2) + i
    end do
  end do
  !$acc exit data copyout(q(:,1))
  print *, q
end program
