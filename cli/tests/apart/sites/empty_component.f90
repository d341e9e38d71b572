! At size 0 the component has no elements.
module m
  type fld
    integer, allocatable :: u(:)
    integer :: n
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
  type(fld) :: f, g
  call get_command_argument(1, arg)
  read(arg, *) n
  allocate(a(n), b(n))
  do i = 1, n
    a(i) = i
    b(i) = 3*i + 2
  end do
  f%u = a; f%n = n
  do t = 1, 3
    call st(f%u, f%n)
    if (t == 2) g = f
  end do
  print *, f%u, g%u
end program
