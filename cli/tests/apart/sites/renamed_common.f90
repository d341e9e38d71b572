! A use statement renames an array of a common block.
module m
real(8) :: u(8)
common /state/ u
end module
subroutine show
use m, only: v=>u
print *,v(1)
end subroutine
program p
use m
integer :: n,i,t
character(16) :: arg
call get_command_argument(1,arg)
read(arg,*) n
u=1
do t=1,4
!$acc parallel loop copy(u)
do i=1,n
u(i)=u(i)+i
end do
call show
end do
end
