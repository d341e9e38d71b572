! An inner condition uses an operator of the program's own on integers, which can fault.
module operators
  implicit none
  interface operator(.and.)
    module procedure is_multiple
  end interface
contains
  logical function is_multiple(x, y)
    integer, intent(in) :: x, y
    is_multiple = mod(x, y) == 0
  end function
end module

program main
  use operators
  implicit none
  real(8) :: u(8, 8), v(8, 8)
  integer :: n, i
  character(20) :: arg
  call get_command_argument(1, arg)
  read (arg, *) n
  u = 1
  v = 2
  !$acc data copy(u, v)
  if (n /= 0) then
    if (12 .and. n) then
      !$acc parallel loop
      do i = 1, n
        u(i, 1) = 0
      end do
    end if
  end if
  !$acc parallel loop
  do i = 1, n
    v(i, 1) = 0
  end do
  !$acc end data
  print *, sum(u), sum(v)
end program
