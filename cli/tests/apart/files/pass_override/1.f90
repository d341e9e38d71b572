module fields
implicit none
real,allocatable :: a(:)
end module
