! The array is a component of a pointer to a derived type.
program main
use ty

implicit none
integer :: n,i,t
character(8) :: arg
type(fld),pointer::f
call get_command_argument(1,arg)
read(arg,*) n
n=n+2
allocate(f)
call init(f,n)

do t=1,3
call step(f,n)
call show(f)
end do

call show(f)

end program
