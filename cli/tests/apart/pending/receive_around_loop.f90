! The halo arrives while an inner loop of regions works on the interior.
program main
  implicit none
  integer, parameter :: n = 6, mpi_double_precision = 8
  real(8) :: u(0:n), s, total
  integer :: i, k, t, r, st(6), ierr
  u = 0
  do t = 1, 3
    call mpi_irecv(u(0), 1, mpi_double_precision, 1, 2, 0, r, ierr)
    do k = 1, 2
      s = 0
      !$acc parallel loop copy(u(1:n)) reduction(+:s)
      do i = 1, n
        u(i) = u(i) + 1
        s = s + u(i)
      end do
      call mpi_allreduce(s, total, 1, mpi_double_precision, 0, 0, ierr)
    end do
    call mpi_wait(r, st, ierr)
    print *, u(0), total
  end do
end program
