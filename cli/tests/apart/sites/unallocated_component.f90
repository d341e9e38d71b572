! The component is allocated only for larger sizes.
module m
  type fld
    integer, allocatable :: u(:)
  end type
contains
  subroutine st(u, n)
    integer :: n, u(n), i
!$acc parallel loop copy(u)
    do i = 1, n
      u(i) = u(i) + i
    end do
  end subroutine
end module
program p
  use m
  implicit none
  character(16) :: arg
  integer :: n, i, j, k, t
  integer, allocatable :: a(:), b(:)
  type(fld) :: f
  call get_command_argument(1, arg)
  read(arg, *) n
  allocate(a(n), b(n))
  do i = 1, n
    a(i) = i
    b(i) = 3*i + 2
  end do
  if (n == 0) stop
  if (n > 5) f%u = a
  do t = 1, 3
    call st(a, n)
    if (allocated(f%u)) call st(f%u, n)
  end do
  print *, a
  if (n > 5) print *, f%u
end program
