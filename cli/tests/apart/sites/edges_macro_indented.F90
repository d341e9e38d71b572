! A line just fits once its macro is expanded.
#define SUMMED u(i,2) + u(i,3) + u(i,3) + u(i,3) + u(i,3) + u(i,3) + u(i,3) + u(i,3) + u(i,3) + u(i,3) + u(i,3) + u(i,3) + u(i,3)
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
!$acc parallel loop
do i = 1, n
  u(i, 1) = SUMMED + 1
end do
!$acc parallel loop
do i = 1, n
  v(i, 1) = v(i, 2) + i
end do
!$acc end data
print *, sum(u), sum(v)
end program
