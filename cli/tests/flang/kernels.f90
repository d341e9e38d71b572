! Between them, these regions get every transformation that Fortran has.
module kernels
  implicit none
  type totals
    real(8) :: mass
  end type totals
contains
  subroutine product_of(a, b, c, n)
    integer :: n, i, j, k
    real :: a(n, n), b(n, n), c(n, n)
    !$acc parallel loop
    do j = 1, n
      do i = 1, n
        c(i, j) = 0
        do k = 1, n
          c(i, j) = c(i, j) + a(i, k)*b(k, j)
        end do
      end do
    end do
  end subroutine product_of

  subroutine transposed(a, b, c, n)
    integer :: n, i, j
    real :: a(n, n), b(n, n), c(n, n)
    !$acc kernels
    do j = 1, n
      do i = 1, n
        b(i, j) = a(j, i)
        c(i, j) = a(i, j) + 1
      end do
    end do
    !$acc end kernels
  end subroutine transposed

  subroutine sweeps(a, b, n)
    integer :: n, i, step
    real :: a(n), b(n)
    !$acc kernels
    b = 0
    do step = 1, 4
      do i = 2, n
        b(i) = a(i - 1)
      end do
      do i = 2, n
        a(i) = b(i - 1)
      end do
    end do
    !$acc end kernels
  end subroutine sweeps

  subroutine whole_arrays(a, b, most, n)
    integer :: n, i
    real :: a(n), b(n), most
    !$acc kernels
    where (a > 0) b = a
    most = maxval(b)
    !$acc end kernels
    !$acc kernels
    do concurrent (i = 1:n)
      b(i) = a(i)
    end do
    !$acc end kernels
  end subroutine whole_arrays

  subroutine scratch(a, b, n)
    integer :: n, i, k
    real :: a(4, n), b(n), w(4)
    !$acc kernels
    do i = 1, n
      do k = 1, 4
        w(k) = 2*a(k, i)
      end do
      b(i) = w(1)*w(4) + w(2)*w(3)
    end do
    !$acc end kernels
  end subroutine scratch

  subroutine gathered(a, sums, bad, n)
    integer :: n, i, bad
    real(8) :: a(n)
    type(totals) :: sums
    !$acc kernels
    do i = 1, n
      if (a(i) < 0) bad = 1
    end do
    !$acc end kernels
    !$acc kernels
    do i = 1, n
      sums%mass = sums%mass + a(i)
    end do
    !$acc end kernels
  end subroutine gathered

  subroutine searches(a, places, least, at, n)
    integer :: n, i, j, at, own, places(n)
    real :: a(n, n), least, best
    !$acc kernels
    do i = 1, n
      if (a(i, 2) > 0) then
        if (a(i, 1) < least) then
          least = a(i, 1)
          at = i
        end if
      end if
    end do
    !$acc end kernels
    !$acc parallel loop private(best, own)
    do j = 1, n
      best = huge(best)
      own = 0
      do i = 1, n
        if (a(i, j) < best) then
          best = a(i, j)
          own = i
        end if
      end do
      places(j) = own
    end do
  end subroutine searches

  subroutine leading(a, n, ld)
    integer :: n, ld, i, j
    real :: a(ld*n)
    !$acc kernels
    do j = 0, n - 1
      do i = 1, n
        a(j*ld + i) = a(j*ld + i) + 1
      end do
    end do
    !$acc end kernels
  end subroutine leading

  subroutine sums(a, rows, total, n)
    integer :: n, i, j
    real(8) :: a(n, n), rows(n), total
    !$acc parallel loop collapse(2)
    do j = 1, n
      do i = 1, n
        !$acc atomic
        rows(j) = rows(j) + a(i, j)
      end do
    end do
    !$acc parallel loop reduction(+:total)
    do i = 1, n
      total = total + rows(i)
    end do
  end subroutine sums

  subroutine temporaries(a, u, v, n)
    integer :: n, i, j
    real :: a(n, n), u(n), v(n), t
    !$acc parallel loop private(t)
    do j = 1, n
      t = sqrt(u(j))
      do i = 1, n
        a(i, j) = t*v(i)
      end do
    end do
    !$acc parallel loop private(t)
    do j = 1, n
      t = 0
      do i = 1, n
        t = t + a(i, j)
      end do
      do i = 1, n
        a(i, j) = a(i, j)/t
      end do
    end do
  end subroutine temporaries

  subroutine pointed(p, q, r, s, n)
    integer :: n, i
    real, pointer :: p(:), q(:), r(:), s(:)
    !$acc parallel loop
    do i = 1, n
      p(i) = q(i) + 1
      r(i) = s(i) + 2
    end do
  end subroutine pointed
end module kernels
