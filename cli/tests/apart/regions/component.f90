! The clause names one component.
program main
  implicit none
  character(16) :: argument
  integer :: n, i, j
  type pair
    integer :: count
    real(8) :: z(50)
  end type
  type(pair) :: q
  real(8) :: s
  call get_command_argument(1, argument)
  read (argument, *) n
  s = 0
  q%z = 2
  !$acc parallel loop copyin(q%z) reduction(+:s)
  do i = 1, n
    s = s + q%z(i)
  end do
  print *, s
end program
