! The clause names only a part of an array.
program main
  implicit none
  character(16) :: argument
  integer :: n, i, j
  real(8), allocatable :: w(:)
  call get_command_argument(1, argument)
  read (argument, *) n
  allocate (w(0:n + 1))
  !$acc parallel loop copyout(w(1:n))
  do i = 1, n
    w(i) = 0
    do j = 1, n + 3
      w(i) = w(i) + i*j
    end do
  end do
  print *, w(1:n)
end program
