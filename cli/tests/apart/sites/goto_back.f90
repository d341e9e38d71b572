! A goto after an if makes the time loop.
program p
implicit none
integer :: n,i,j,t
real(8) :: s
real(8),allocatable :: a(:),b(:),c(:)
character(40) :: arg
real(8) :: w(9)
call get_command_argument(1,arg)
read(arg,*) n
allocate(a(n),b(n),c(n))
do i=1,n
a(i)=i;b(i)=2*i+3;c(i)=7-i
end do
s=0
w=0;t=0
5 continue
do j=1,2
!$acc parallel loop 
do i=1,n
w(i)=w(i)+i; a(i)=w(i)
end do
end do
t=t+1
if(t<3) goto 5

print *,a,b,c,s

end program
