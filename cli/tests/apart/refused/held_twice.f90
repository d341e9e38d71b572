! A data construct maps an array that its caller's construct holds beside others.
module m
contains
subroutine st(u,n)
integer :: n,i
real(8) :: u(8)
!$acc data copy(u)
!$acc parallel loop
do i=1,n
u(i)=u(i)+i
end do
!$acc end data
end subroutine
end module
program p
use m
integer :: n,i,t
real(8) :: a(8), u(8), z(8)
character(16) :: arg
call get_command_argument(1,arg)
read(arg,*) n
a=0
u=1
z=0
!$acc data copy(a,u,z)
do t=1,4
call st(u,n)
!$acc kernels
a=a+u
z=z+u
!$acc end kernels
end do
!$acc end data
print *,a,u,z
end
