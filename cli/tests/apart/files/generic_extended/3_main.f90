! A module extends the generic name of another, whose procedure reads the array.
program main
use fields
use log1
implicit none
integer :: n,i,t
character(8) :: arg

call get_command_argument(1,arg)
read(arg,*) n
n=n+2
allocate(a(n))
a=1

do t=1,3
!$acc parallel loop copy(a)
do i=1,n
a(i)=a(i)+i
end do
call report(2.0)
end do

print *,a

end program
