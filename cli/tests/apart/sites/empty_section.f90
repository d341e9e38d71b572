! At size 1 the section of a data construct has no elements.
module m
contains
  subroutine k1(x, y)
    integer :: x(:), y(:), i, t
!$acc data present(x, y)
    do t = 1, 3
!$acc parallel loop
      do i = 1, size(x)
        x(i) = x(i) + y(i)
      end do
!$acc kernels
      y = y + 1
!$acc end kernels
    end do
!$acc end data
  end subroutine
  subroutine k2(x, n)
    integer :: n, x(n), i, t
!$acc data copy(x(2:n))
    do t = 1, 3
!$acc parallel loop present(x(2:n))
      do i = 2, n
        x(i) = x(i) + t
      end do
    end do
!$acc end data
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
  if (n > 0) then
!$acc data copy(a, b)
  call k1(a, b)
!$acc end data
  end if
  call k2(a, n)
  print *, a, b
end program
