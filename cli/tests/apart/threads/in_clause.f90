! Only a clause reads the array on the host.
program in_clause
  implicit none
  integer :: a(40), b(40), c(40), i, t, s
  a = 1; b = 2; c = 0; s = 0
  do t = 1, 4
    !$acc parallel loop copy(a, b)
    do i = 1, 40
      a(i) = a(i) + b(i)
      b(i) = i
    end do
    !$omp parallel if(a(2) > 4) num_threads(3) reduction(+:s)
    s = s + 1
    !$omp end parallel
  end do
  do t = 1, 4
    !$acc parallel loop copy(c)
    do i = 1, 40
      c(i) = c(i) + t
    end do
  end do
  print *, sum(a), sum(b), sum(c), s
end program
