! The C program's kernels, on allocatable arrays and a module's data.
module grid
  implicit none
  integer, parameter :: n = 1024
  real(8) :: weights(n)
  !$acc declare create(weights)
end module grid

program columns
  use grid
  implicit none
  real, allocatable :: cells(:, :), sums(:)
  real :: total
  real(8) :: check
  integer :: i, j, step

  allocate (cells(n, n), sums(n))
  do j = 1, n
    do i = 1, n
      cells(i, j) = real(mod((j - 1)*31 + (i - 1)*7, 101))
    end do
  end do

  check = 0
  !$acc data copyin(cells) create(sums)
  do step = 1, 3
    !$acc parallel loop gang vector num_gangs(2) private(total) present(cells, sums)
    do j = 1, n
      total = 0
      do i = 1, n
        total = total + cells(i, j)
      end do
      sums(j) = total
    end do
    !$acc parallel loop async(1)
    do j = 1, n
      weights(j) = j - 1 + step
    end do
    !$acc wait(1)
    !$acc parallel loop reduction(+:check) present(sums)
    do j = 1, n
      check = check + sums(j)*weights(j)
    end do
  end do
  !$acc end data

  print '(a, i0)', 'check ', int(check, 8)
end program columns
