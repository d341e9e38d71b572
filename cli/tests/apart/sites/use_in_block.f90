! A block gives the name `report` to another procedure than its host does.
module m
  real(8) :: u(8) = 1
contains
  subroutine report()
    print *, 'step'
  end subroutine
  subroutine show()
    print *, u
  end subroutine
end module
program p
  use m
  do it = 1, 3
    !$acc parallel loop copy(u)
    do i = 1, 8
      u(i) = 2*u(i) + i
    end do
    call report()
    block
      use m, only: report => show
      call report()
    end block
  end do
end
