! The parent component is copied on the host, and its type has a generic constructor.
module m
implicit none
type fld
real,allocatable :: u(:),v(:)
end type
type,extends(fld)::ch
integer k
end type
interface fld
module procedure empty
end interface
contains
type(fld) function empty(n)
integer n
allocate(empty%u(n))
end function
subroutine step(a,n)
integer n,i
real a(n)
!$acc parallel loop copy(a)
do i=1,n
a(i)=a(i)+i
end do
end subroutine
end module
program main
use m
implicit none
integer :: n,i,t,k
character(8) :: arg
type(ch)::f
type(fld)::g
call get_command_argument(1,arg)
read(arg,*) n
n=n+2
allocate(f%u(n),f%v(n))
f%u=1
f%v=2
do t=1,3
call step(f%u,n)
g=f%fld
print *,g%u(2)
end do

end program
