! A `data` construct names the common block that holds the region's scalars.
program main
  implicit none
  character(16) :: argument
  integer :: n, i, bad
  real(8) :: a(50), total
  common /state/ a, total, bad
  call get_command_argument(1, argument)
  read (argument, *) n
  a = 4; total = 1; bad = 0
  !$acc data copy(/state/)
  !$acc kernels
  total = total + sum(a(1:n))
  do i = 1, n
    if (a(i) > 3) bad = 1
  end do
  !$acc end kernels
  !$acc end data
  print *, total, bad
end program
