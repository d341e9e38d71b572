! An override that is bound with pass(s) reads the array on the host.
program main
use fields
use ts
implicit none
integer :: n,i,t
character(8) :: arg
class(base),allocatable::o
call get_command_argument(1,arg)
read(arg,*) n
n=n+2
allocate(a(n))
a=1
allocate(child::o)
do t=1,3
!$acc parallel loop copy(a)
do i=1,n
a(i)=a(i)+i
end do
call o%show()
end do

print *,a

end program
