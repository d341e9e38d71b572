module m
  use iso_c_binding, only: wp => c_double
  implicit none
  integer, parameter :: n = 2**4, k = max(n / 3, 1)
  type t
    real(wp), pointer, contiguous :: p(:, :) => null()
  end type
  interface g
    module procedure s
  end interface
  !$acc declare create(k)
contains
  pure subroutine s(a, o, c)
    real(kind=wp), dimension(0:n, *), intent(inout), target :: a
    type(t), optional :: o
    character(len=*) :: c
    integer :: i, j; real :: w(k)
    associate (p => o%p)
    !$acc parallel default(present) &
    !$acc& async(1) vector_length(64) ! why
    !$acc loop gang collapse(2) private(w)
    rows: do j = n, 1, -1
      do concurrent (i = 1:n)
#ifdef X
        where (w > 0) w = 1.d0
#endif
        w(:) = a(i, &
          & j) ** 2
        if (c == 'it''s' .and. i .ge. 2) cycle rows
        p(i, j) = merge(w(1), sum(w), i /= j)
      end do
    end do rows
    block
      select case (i)
      case (1:2); print *, [1, 2]
      end select
    end block
    !$acc end parallel
    end associate
    !$acc region do parallel, vector(8) copy(a(1:n, 2))
    do i = 1, n; a(i, 1) = 0; enddo
  end subroutine
end module
