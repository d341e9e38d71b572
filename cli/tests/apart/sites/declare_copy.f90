! A declare directive maps an array only until its procedure returns.
module m
implicit none
contains
subroutine s(a,n)
integer n,i,t
real a(n)
!$acc declare copy(a)
do t=1,2
!$acc parallel present(a)
!$acc loop
do i=1,n
a(i)=a(i)+i
end do
!$acc end parallel
!$acc parallel present(a)
!$acc loop
do i=1,n
a(i)=a(i)+i
end do
!$acc end parallel
end do
end subroutine
end module
program main
use m
implicit none
integer :: n,i,t,k
character(8) :: arg
real b(9)
call get_command_argument(1,arg)
read(arg,*) n
n=n+2
b=0
do t=1,3
call s(b,n)
print *,b(2)
end do

end program
