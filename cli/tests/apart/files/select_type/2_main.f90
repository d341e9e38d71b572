! The host reads a component under select type.
program main
use ty

implicit none
integer :: n,i,t
character(8) :: arg
type(fld)::f
call get_command_argument(1,arg)
read(arg,*) n
n=n+2
call init(f,n)

do t=1,3
call step(f,n)
call any_(f)
end do

call show(f)

end program
