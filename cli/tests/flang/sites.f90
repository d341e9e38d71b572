! Neighbours to fuse, edges to merge, arrays to keep on the device, copies and updates to narrow, and a loop to queue.
program sites
  implicit none
  integer, parameter :: n = 4096
  real :: a(n), b(n), c(n), u(n), v(n), w(n)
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

  u = 1
  v = 2
  w = 3
  !$acc data copy(u, v)
  do step = 1, 100
    !$acc parallel loop
    do i = 1, n
      u(i) = u(i) + v(i)
    end do
    !$acc update self(u)
    if (mod(step, 50) == 0) print *, u(3)
  end do
  !$acc end data
  !$acc data copy(w)
  do step = 1, 100
    !$acc parallel loop
    do i = 1, n
      w(i) = w(i)/2
    end do
  end do
  !$acc end data
  print *, sum(u), sum(w)
  call edges(64, 1)
end program sites

subroutine edges(n, side)
  implicit none
  integer :: n, side, i
  real :: p(0:n, 0:n), q(0:n, 0:n)

  p = 1
  q = 2
  !$acc data copy(p, q)
  if (side == 1) then
    !$acc parallel loop
    do i = 1, n
      p(i, 0) = -p(i, 1)
    end do
  end if
  if (side > 0) then
    !$acc parallel loop
    do i = 1, n
      q(0, i) = -q(1, i)
    end do
  end if
  !$acc end data
  print *, sum(p), sum(q)
end subroutine edges
