submodule (m) impl
contains
module subroutine show()
print *,sum(a)
end subroutine
end submodule
