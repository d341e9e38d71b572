! At size 0, each of two neighbours maps an array of no elements.
program p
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
      a(i) = a(i) + t
    end do
!$acc parallel loop copy(b)
    do i = 1, n
      b(i) = b(i) + t
    end do
  end do
  print *, a, b
end program
