subroutine show()
use fields
print *,sum(a)
end subroutine
