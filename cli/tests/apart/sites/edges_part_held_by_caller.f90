! The caller holds none of an array where its edge is not set.
program p
implicit none
integer :: n, i
real(8) :: u(64, 64), v(64, 64)
character(16) :: arg
integer :: m
call get_command_argument(1, arg)
read (arg, *) n
u = 1
v = 2
m = merge(64, 0, n > 100)
!$acc data copy(u, v(:, 1:m))
call edges(n, n > 100, u, v)
!$acc end data
print *, sum(u), sum(v)
contains
subroutine edges(n, wall, u, v)
integer :: n, i
logical :: wall
real(8) :: u(64, 64), v(64, 64)

if (wall) then
!$acc parallel loop present(v)
do i = 1, n
  v(i, 1) = v(i, 2) + i
end do
end if
!$acc parallel loop present(u)
do i = 1, n
  u(i, 1) = u(i, 2) + i
end do
end subroutine
end program
