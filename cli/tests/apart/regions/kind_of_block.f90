! A block gives the name of a kind another value.
program main
  implicit none
  character(16) :: argument
  integer :: n, i, j
  integer, parameter :: wp = 4
  call get_command_argument(1, argument)
  read (argument, *) n
  block
    integer, parameter :: wp = 8
    real(wp) :: y(40)
    y = 1e9_wp
    !$acc parallel loop copy(y)
    do i = 1, n
      do j = 1, n + 3
        y(i) = y(i) + i + j
      end do
    end do
    print *, y
  end block
end program
