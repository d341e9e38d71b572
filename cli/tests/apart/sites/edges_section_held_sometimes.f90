! A section is only within its array where the condition of its `data` construct holds.
program main
  implicit none
  real(8) :: u(8, 8), v(8, 8)
  integer :: n, i, k
  character(20) :: arg
  call get_command_argument(1, arg)
  read (arg, *) n
  k = n + 1
  u = 1
  v = 2
  !$acc data copy(u, v)
  !$acc data present(v(:, k:k+1)) if(k < 8)
  !$acc parallel loop
  do i = 1, n
    u(i, 1) = 0
  end do
  if (k < 8) then
    !$acc parallel loop present(v(:, k:k+1))
    do i = 1, n
      v(i, k) = 0
    end do
  end if
  !$acc end data
  !$acc end data
  print *, sum(u), sum(v)
end program
