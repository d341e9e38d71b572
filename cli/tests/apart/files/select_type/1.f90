module ty
type fld
real,allocatable::u(:)
end type
contains
subroutine step(f,n)
type(fld)::f
call kern(f%u,n)
end subroutine
subroutine kern(a,n)
real a(n)
!$acc parallel loop copy(a)
do i=1,n
a(i)=a(i)+i
end do
end subroutine
subroutine init(f,n)
type(fld)::f
allocate(f%u(n))
f%u=1
end subroutine
subroutine show(f)
type(fld)::f
print *,f%u(2)
end subroutine
subroutine any_(x)
class(*)::x
select type(x)
type is(fld)
print *,x%u(2)
end select
end subroutine
end module
