! GCC 12 does not map a module's allocatable under `declare create` when it is allocated.
module state
  real(8), allocatable :: u(:)
  !$acc declare create(u)
end module
program p
  use state
  allocate(u(8))
  u = 1
  do it = 1, 4
    !$acc parallel loop copy(u)
    do i = 1, 8
      u(i) = 2*u(i) + i
    end do
  end do
  print *, u
end
