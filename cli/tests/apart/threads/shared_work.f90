! No directive may stand among the statements that the threads share.
program shared_work
  implicit none
  integer :: a(40), b(40), c(40), i, t, s
  a = 1; b = 2; c = 0; s = 0
  do t = 1, 4
    !$acc parallel loop copy(a, b)
    do i = 1, 40
      a(i) = a(i) + b(i)
      b(i) = i
    end do
    !$omp parallel workshare
    c = c + 1
    c = c + a
    !$omp end parallel workshare
  end do
  print *, sum(a), sum(b), sum(c), s
end program
