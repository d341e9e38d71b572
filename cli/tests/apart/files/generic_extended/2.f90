module log2
use fields
interface report
module procedure rep_r
end interface
contains
subroutine rep_r(x)
real :: x
print *,x*sum(a)
end subroutine
end module
module log1
use log2
interface report
module procedure rep_i
end interface
contains
subroutine rep_i(x)
integer :: x
print *,x
end subroutine
end module
