! Only the module may name the component.
module m
  type fld
    private
    integer, allocatable :: u(:)
  end type
contains
  subroutine init(f, n)
    type(fld) :: f
    allocate(f%u(n+1)); f%u = 1
  end subroutine
  subroutine st(u, n)
    integer :: n, u(n), i
!$acc parallel loop copy(u)
    do i = 1, n
      u(i) = u(i) + i
    end do
  end subroutine
  subroutine step(f, n)
    type(fld) :: f
    call st(f%u, n + 1)
  end subroutine
  subroutine rep(f)
    type(fld) :: f
    print *, f%u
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
  call init(f, n)
  do t = 1, 3
    call step(f, n)
    if (t == 2) call rep(f)
  end do
end program
