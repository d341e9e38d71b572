! A C function uses the array, and a module that is not used has a procedure of its name.
program main
use fields

implicit none
integer :: n,i,t
character(8) :: arg
interface
subroutine show(x,n) bind(c,name='c_show')
real :: x(*)
integer,value :: n
end subroutine
end interface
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
call show(a,n)
end do

print *,a

end program
