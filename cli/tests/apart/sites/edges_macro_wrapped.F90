! A condition of several lines uses macros.
#define AT(a, b) ((a) + (b) * n + n * n - 1)
program p
implicit none
integer :: n, i
real(8) :: u(64, 64), v(64, 64)
character(16) :: arg
call get_command_argument(1, arg)
read (arg, *) n
u = 1
v = 2
!$acc data copy(u, v)
if (AT(n, 0) > 0 .and. &
    AT(n, 1) > 0 .and. &
    AT(n, 2) > 0 .and. &
    AT(n, 3) > 0 .and. &
    AT(n, 4) > 0 .and. &
    AT(n, 5) > 0) then
!$acc parallel loop
do i = 1, n
  u(i, 1) = u(i, 2) + i
end do
end if
!$acc parallel loop
do i = 1, n
  v(i, 1) = v(i, 2) + i
end do
!$acc end data
print *, sum(u), sum(v)
end program
