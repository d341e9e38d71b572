! The first line of a directive holds nothing but the mark that continues it.
program empty_first_line
  implicit none
  integer :: a(9), i
  a = 1
  !$acc &
  !$acc data
  !$acc parallel loop
  do i = 1, 9
    a(i) = a(i) + i
  end do
  !$acc end data
  print *, a
end program
