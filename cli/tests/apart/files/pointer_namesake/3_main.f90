! A procedure pointer of a module reads the array, and another module has a procedure of its name.
program main
use fields
use h
implicit none
integer :: n,i,t
character(8) :: arg

call get_command_argument(1,arg)
read(arg,*) n
n=n+2
allocate(a(n))
a=1
show=>s1
do t=1,3
!$acc parallel loop copy(a)
do i=1,n
a(i)=a(i)+i
end do
call show()
end do

print *,a

end program
