! The pointer to the type that holds the array is first set inside the loop.
program main
use ty

implicit none
integer :: n,i,t
character(8) :: arg
type(fld),target::f,g
type(fld),pointer::p
call get_command_argument(1,arg)
read(arg,*) n
n=n+2
call init(f,n)
call init(g,n)

do t=1,3
p=>f
if(t==2)p=>g
call step(p,n)

end do
call show(g)
call show(f)

end program
