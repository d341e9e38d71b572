! An inner condition reads a dummy argument of another entry.
subroutine edges(n, wall, u, slip)
integer :: n, i
logical :: wall, slip
real(8) :: u(64, 64)
entry plain(n, wall, u)
continue
if (wall) then
if (slip) then
!$acc parallel loop present(u)
do i = 1, n
  u(i, 1) = u(i, 2) + i
end do
end if
end if
!$acc parallel loop present(u)
do i = 1, n
  u(i, 1) = u(i, 2) + i
end do
end subroutine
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
call plain(n, .false., u)
!$acc end data
print *, sum(u), sum(v)
end program
