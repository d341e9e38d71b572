! NOT STANDARD, but common: an unused dummy array is larger than its placeholder.
program p
implicit none
integer :: n, i
real(8) :: u(64, 64), v(64, 64)
character(16) :: arg
real(8), allocatable :: w(:, :)
call get_command_argument(1, arg)
read (arg, *) n
u = 1
v = 2
allocate (w(merge(n, 1, n > 100), merge(n, 1, n > 100)))
!$acc data copy(u, w)
call edges(n, n > 100, u, w)
!$acc end data
print *, sum(u), sum(v)
contains
subroutine edges(n, wall, u, w)
integer :: n, i
logical :: wall
real(8) :: u(64, 64), w(n, n)

if (wall) then
!$acc parallel loop present(w)
do i = 1, n
  w(i, 1) = w(i, 2) + i
end do
end if
!$acc parallel loop present(u)
do i = 1, n
  u(i, 1) = u(i, 2) + i
end do
end subroutine
end program
