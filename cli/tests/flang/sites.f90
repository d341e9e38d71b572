! Neighbours to fuse, and arrays to keep on the device.
program sites
  implicit none
  integer, parameter :: n = 4096
  real :: a(n), b(n), c(n)
  integer :: i, step

  a = 1
  do step = 1, 100
    !$acc parallel loop copyin(a) copyout(b)
    do i = 1, n
      b(i) = 2*a(i)
    end do
    !$acc parallel loop copyin(b) copyout(c)
    do i = 1, n
      c(i) = b(i) + 1
    end do
    !$acc parallel loop copyin(c) copy(a)
    do i = 2, n
      a(i) = c(i - 1)/3
    end do
  end do
  print *, sum(a)
end program sites
