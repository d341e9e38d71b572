! A region sets one element under an associated name, which no clause maps.
program p
integer :: n,i,t
real(8) :: u(8), w(8)
character(16) :: arg
call get_command_argument(1,arg)
read(arg,*) n
u=1
w=0
associate(own=>u(2))
do t=1,4
!$acc parallel loop copy(u)
do i=1,n
u(i)=u(i)+i
end do
!$acc kernels copy(w)
do i=1,n
own=own+w(i)+1
end do
!$acc end kernels
end do
end associate
print *,u
end
