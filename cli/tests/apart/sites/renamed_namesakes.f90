! Two modules have an array of one name, and each user renames one of them.
module air
real(8), allocatable :: u(:)
end module
module ocean
real(8), allocatable :: u(:)
end module
program p
use air, ua=>u
use ocean
integer :: n,i,j,k,t
character(16) :: arg
call get_command_argument(1,arg)
read(arg,*) n
n=n+2
allocate(ua(n))
allocate(u(n))
ua=1
u=0
do t=1,4
!$acc parallel loop
do i=1,n
u(i)=u(i)+i
end do
call o()
end do
print *,u,ua
end
subroutine o()
use ocean, uo=>u
use air
print *,uo(1),u(1)
end
