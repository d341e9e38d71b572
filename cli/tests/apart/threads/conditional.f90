! Only a line that OpenMP switches on, with a tab after its sentinel, changes the array on the host.
program conditional
  implicit none
  integer :: a(40), b(40), i, t
  a = 1; b = 2
  do t = 1, 4
    !$acc parallel loop copy(a, b)
    do i = 1, 40
      a(i) = a(i) + b(i)
    end do
    !$	a(3) = a(3) + 100
  end do
  print *, sum(a), sum(b)
end program
