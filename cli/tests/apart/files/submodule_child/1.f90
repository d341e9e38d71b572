module m
interface
module subroutine show()
end subroutine
module subroutine run(n)
integer :: n
end subroutine
end interface
end module
