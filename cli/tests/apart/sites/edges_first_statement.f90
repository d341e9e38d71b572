! The first edge stands right below the last declaration.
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
call edges(n, u, v)
!$acc end data
print *, sum(u), sum(v)
contains
subroutine edges(n, u, v)
integer :: n, i
real(8) :: u(64, 64), v(64, 64)
!$acc parallel loop present(u)
do i = 1, n
  u(i, 1) = u(i, 2) + i
end do
!$acc parallel loop present(v)
do i = 1, n
  v(i, 1) = v(i, 2) + i
end do
end subroutine
end program
