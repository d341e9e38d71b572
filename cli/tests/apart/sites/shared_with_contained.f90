! A contained procedure prints what the regions store.
program main
implicit none
integer :: n,i,j,k,t
character(16) :: arg
integer :: a(16),b(16),w(16)
call get_command_argument(1,arg)
read(arg,*) n
a=1
b=2
w=0
!$acc parallel loop 
do i=1,n
w(i)=i*3
end do
!$acc parallel loop 
do i=1,n
a(i)=w(i)
end do
call show()
contains
subroutine show()
print *,a,b,w
end subroutine
end
