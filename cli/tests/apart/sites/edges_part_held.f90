! Only a part of an array is on the device where its edge is not set.
program p
implicit none
integer :: n, i
real(8) :: u(64, 64), v(64, 64)
character(16) :: arg
logical :: wall
integer :: m
call get_command_argument(1, arg)
read (arg, *) n
u = 1
v = 2
wall = n > 100
m = merge(64, 2, wall)
!$acc data copy(u, v(:, 1:m))
if (wall) then
!$acc parallel loop present(v)
do i = 1, n
  v(i, 1) = v(i, 2) + i
end do
end if
!$acc parallel loop
do i = 1, n
  u(i, 1) = u(i, 2) + i
end do
!$acc end data
print *, sum(u), sum(v)
end program
