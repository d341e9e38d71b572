submodule (m:p) impl
contains
module subroutine show()
print *,sum(a)
end subroutine
end submodule
