! An inner condition reads a Cray pointee (-fcray-pointer).
program p
implicit none
integer :: n, i
real(8) :: u(64, 64), v(64, 64)
character(16) :: arg
integer :: side
pointer (at, side)
call get_command_argument(1, arg)
read (arg, *) n
u = 1
v = 2
at = 0
!$acc data copy(u, v)
if (n > 100) then
if (side > 0) then
!$acc parallel loop
do i = 1, n
  u(i, 1) = u(i, 2) + i
end do
end if
end if
!$acc parallel loop
do i = 1, n
  v(i, 1) = v(i, 2) + i
end do
!$acc end data
print *, sum(u), sum(v)
end program
