! A count of MPI_DOUBLE_PRECISION is not a count of complex numbers.
program p
  integer, parameter :: mpi_double_precision = 8, mpi_sum = 0, mpi_comm_world = 0
  complex(8), allocatable :: u(:), total(:)
  n = 8
  allocate(u(n), total(n))
  u = 1
  total = 0
  do it = 1, 3
    !$acc parallel loop copy(u) copyin(total)
    do i = 1, n
      u(i) = u(i) + i*total(i)
    end do
    call mpi_allreduce(u(1), total(1), 2*n, mpi_double_precision, mpi_sum, mpi_comm_world, ierr)
  end do
  print *, u
end
