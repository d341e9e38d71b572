! A procedure out of sight reads a common block, and its name starts as those of HDF5 do.
program main
  real(8) :: u(6)
  common /fld/ u
  u = 0
  do it = 1, 3
    !$acc parallel loop copy(u)
    do i = 1, 6
      u(i) = u(i) + i
    end do
    call h5_output()
  end do
end
