! The host changes a pointer scalar and an allocatable one between launches.
module m
integer,allocatable :: f
integer,target :: gg
contains
subroutine run(a,b,n,s,o)
integer :: n,a(n),b(n),s,t,i
integer,optional :: o
integer,pointer :: p
p=>gg
do t=1,4
s=t
f=2*t
gg=t+5
o=t
!$acc parallel loop present(a,b)
do i=1,n
a(i)=a(i)+s+o
end do
!$acc parallel loop present(a,b)
do i=1,n
b(i)=b(i)+a(n+1-i)+f
end do
!$acc parallel loop present(a,b)
do i=1,n
a(i)=a(i)+b(n+1-i)+p
end do
end do
end subroutine
end module
program main
use m
implicit none
integer :: n,i,j,k,t
character(16) :: arg
integer,allocatable :: a(:),b(:),c(:)
call get_command_argument(1,arg)
read(arg,*) n
allocate(a(n),b(n),c(n))
do i=1,n
a(i)=i
b(i)=2*i+1
c(i)=7-i
end do
allocate(f)
!$acc data copy(a,b)
call run(a,b,n,k,j)
!$acc end data
print *,a,b,c
end
