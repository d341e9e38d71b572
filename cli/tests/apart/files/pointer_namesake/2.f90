module h
use fields
procedure(s1),pointer::show
contains
subroutine s1()
print *,sum(a)
end subroutine
end module
module o
contains
subroutine show()
end subroutine
end module
