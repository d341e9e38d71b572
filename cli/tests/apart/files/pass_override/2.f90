module ts
use fields
type base
integer :: k=1
contains
procedure :: show=>s0
end type
type,extends(base)::child
contains
procedure,pass(s) :: show=>s1
end type
contains
subroutine s0(s)
class(base)::s
print *,s%k
end subroutine
subroutine s1(s)
class(child)::s
print *,sum(a)
end subroutine
end module
