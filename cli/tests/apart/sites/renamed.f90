! A use statement without only renames the array.
module m
real(8), allocatable :: u(:)
contains
subroutine st(n)
integer n,i
!$acc parallel loop
do i=1,n
u(i)=u(i)+i
end do
end subroutine
end module
program p
use m, v=>u
integer :: n,i,j,k,t
character(16) :: arg
call get_command_argument(1,arg)
read(arg,*) n
n=n+2
allocate(v(n))
v=1
do t=1,4
call st(n)
print *,v(1)
end do
print *,v
end
