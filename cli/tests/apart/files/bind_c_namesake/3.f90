module o
contains
subroutine show(x,n)
real x(*)
print *,n
end subroutine
end module
