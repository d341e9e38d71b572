! At size 0, two arrays of no elements take turns on the device.
module m
  implicit none
contains
  subroutine inc(x, n)
    integer :: n, x(0:n-1), i
!$acc parallel loop copy(x)
    do i = 0, n-1
      x(i) = x(i) + i
    end do
    if (n > 1) x(0) = x(n-1)
  end subroutine
  subroutine edge(x)
    integer, intent(inout) :: x(-1:)
    if (size(x) > 1) x(-1) = x(0) + 1
  end subroutine
end module
program p
  use m
  implicit none
  character(16) :: arg
  integer :: n, i, j, k, t
  integer, allocatable :: a(:), b(:)
  call get_command_argument(1, arg)
  read(arg, *) n
  allocate(a(n), b(n))
  do i = 1, n
    a(i) = i
    b(i) = 3*i + 2
  end do
  do t = 1, 4
    call inc(a, n)
    call edge(a)
    call inc(b, n)
    call edge(b(n/2+1:))
  end do
  print *, a, b
end program
