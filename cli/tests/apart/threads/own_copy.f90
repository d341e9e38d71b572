! The threads fill copies of the array, which itself keeps its values.
program own_copy
  implicit none
  integer :: a(40), b(40), c(40), i, t, s
  a = 1; b = 2; c = 0; s = 0
  do t = 1, 4
    !$acc parallel loop copy(a, b)
    do i = 1, 40
      a(i) = a(i) + b(i)
      b(i) = i
    end do
    !$omp parallel do private(a)
    do i = 1, 40
      a = i
      c(i) = c(i) + a(3)
    end do
  end do
  print *, sum(a), sum(b), sum(c), s
end program
