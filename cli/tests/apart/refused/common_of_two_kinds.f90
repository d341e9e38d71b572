! Two procedures lay a common block out with reals of different kinds.
subroutine show
real(4) :: u(8), v(8), w(8)
common /state/ u, v, w
print *,transfer(v(1:2),1d0)
end subroutine
program p
real(8) :: u(8), v(8), w(8)
common /state/ u, v, w
integer :: n,i,t
character(16) :: arg
call get_command_argument(1,arg)
read(arg,*) n
u=1
do t=1,4
!$acc parallel loop copy(u)
do i=1,n+1
u(i)=u(i)+i
end do
call show
end do
end
