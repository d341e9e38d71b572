! A pure function reads the array.
module m
contains
  subroutine rep(x)
    integer, intent(in) :: x(:)
    print *, x
  end subroutine
  pure integer function tot(x)
    integer, intent(in) :: x(:)
    tot = sum(x)
  end function
  elemental subroutine clip(x)
    integer, intent(inout) :: x
    if (x > 20) x = 0
  end subroutine
end module
program p
  use m
  implicit none
  character(16) :: arg
  integer :: n, i, j, k, t
  integer, allocatable :: a(:), b(:)
  call get_command_argument(1, arg)
  read(arg, *) n
  allocate(a(n), b(n))
  do i = 1, n
    a(i) = i
    b(i) = 3*i + 2
  end do
  do t = 1, 3
!$acc parallel loop copy(a)
    do i = 1, n
      a(i) = a(i) + i
    end do
    call rep(2*a)
    call rep(b)
!$acc parallel loop copy(a)
    do i = 1, n
      a(i) = a(i) + i
    end do
    k = tot(a)
    call clip(a)
    call rep([k, a])
  end do
  call rep(a)
end program
