! Comments and blank lines stand between OpenMP's directives and their loop.
program spaced
  implicit none
  integer :: a(40), b(40), c(40), i, t, s
  a = 1; b = 2; c = 0; s = 0
  do t = 1, 4
    !$acc parallel loop copy(a, b)
    do i = 1, 40
      a(i) = a(i) + b(i)
      b(i) = i
    end do
    !$omp parallel do
    ! Adds up.
    do i = 1, 40
      a(i) = a(i) + 1
    end do

    !$omp end &
    !$omp parallel do
  end do
  print *, sum(a), sum(b), sum(c), s
end program
