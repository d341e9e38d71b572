! Column sums of a matrix, with a schedule that leaves most of a GPU idle.
program columns
  implicit none
  integer, parameter :: n = 1024
  integer, allocatable :: cells(:, :), sums(:)
  integer :: i, j, total

  allocate (cells(n, n), sums(n))
  do j = 1, n
    do i = 1, n
      cells(i, j) = mod(j*31 + i*7, 101)
    end do
  end do

  !$acc parallel loop gang vector num_gangs(2) private(total) copyin(cells) copyout(sums)
  do j = 1, n
    total = 0
    do i = 1, n
      total = total + cells(i, j)
    end do
    sums(j) = total
  end do

  print '(a, i0)', 'check ', sum([(int(sums(j), 8)*j, j=1, n)])
end program columns
