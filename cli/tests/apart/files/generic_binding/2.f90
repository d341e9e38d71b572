module ts
use fields
type base
integer :: k=1
contains
procedure :: show=>s0
end type
type hook
integer::k
contains
procedure :: s1
generic :: show=>s1
end type
contains
subroutine s0(s)
class(base)::s
print *,s%k
end subroutine
subroutine s1(s)
class(hook)::s
print *,sum(a)
end subroutine
end module
