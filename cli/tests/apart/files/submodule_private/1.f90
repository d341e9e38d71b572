module m
implicit none
private
public :: run
real,allocatable :: a(:)
interface
module subroutine show()
end subroutine
end interface
contains
subroutine run(n)
integer :: n,i,t
allocate(a(n))
a=1
do t=1,3
!$acc parallel loop copy(a)
do i=1,n
a(i)=a(i)+i
end do
call show()
end do
end subroutine
end module
