! Neighbouring regions each use one of two names for the same array.
module m
real(8) :: u(9)
end module
program p
use m, only: u, v=>u
integer :: n,i
real(8) :: w(8)
character(16) :: arg
call get_command_argument(1,arg)
read(arg,*) n
u=1
w=0
!$acc parallel loop
do i=1,n
u(i)=u(i)+i
end do
!$acc parallel loop
do i=1,n
w(i)=v(i+1)
end do
print *,w
end
