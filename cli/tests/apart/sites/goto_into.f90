! A goto after an if leads between two regions.
program p
implicit none
integer :: n,i,j,t
real(8) :: s
real(8),allocatable :: a(:),b(:),c(:)
character(40) :: arg

call get_command_argument(1,arg)
read(arg,*) n
allocate(a(n),b(n),c(n))
do i=1,n
a(i)=i;b(i)=2*i+3;c(i)=7-i
end do
s=0
if(n==2) goto 5
!$acc parallel loop 
do i=1,n
a(i)=1
end do
5 continue
do t=1,4
!$acc parallel loop 
do i=1,n
a(i)=a(i)+t
end do
end do

print *,a,b,c,s

end program
