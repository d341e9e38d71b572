subroutine nc_output()
real(8) :: u(6)
common /fld/ u
print *, u(2)
end
