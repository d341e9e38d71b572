! The host and a region call the same routine.
module m
contains
  subroutine st(x, n)
    integer :: x(:), n, t, i
    do t = 1, 3
!$acc parallel loop copy(x)
      do i = 1, n
        x(i) = x(i) + i
      end do
      x(1) = x(2)
    end do
  end subroutine
  integer function twice(x, k)
!$acc routine seq
    integer :: x(*), k
    twice = 2*x(k)
  end function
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
  if (n < 2) stop
  call st(a, n)
  do t = 1, 3
!$acc parallel loop copy(a, b)
    do i = 1, n
      b(i) = b(i) + twice(a, i)
    end do
    print *, twice(b, 2)
  end do
end program
