module ph
contains
subroutine force(u, n)
  integer :: n, i
  real(8) :: u(n)
  !$acc parallel loop copy(u)
  do i = 1, n
    u(i) = u(i) + 10
  end do
end subroutine
end module
