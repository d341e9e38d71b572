! A persistent exclusive scan writes the array at each start.
program main
  implicit none
  real(8), allocatable :: u(:)
  integer :: n, i, t, ierr
  character(200) :: arg
  real(8) :: w(2)
integer :: r,st(6)
  call get_command_argument(1, arg)
  read(arg, *) n
  n = n + 6
  allocate(u(n))
  do i = 1, n
    u(i) = i
  end do
  w=4
  call mpi_exscan_init(w,u,1,8,0,0,0,r,ierr)
  do t = 1, 4
    !$acc parallel loop copy(u)
    do i = 1, n
      u(i) = 2*u(i) + 1
    end do
    call mpi_start(r,ierr)
    call mpi_wait(r,st,ierr)
  end do
  print '(99f9.0)', u
end program
