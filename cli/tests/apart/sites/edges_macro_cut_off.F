! A condition just fits in fixed form once its macro is expanded.
#define WALL n/2.gt.0 .and. n.lt.4000 .and. n*n+n .lt. 100000
      program p
      implicit none
      integer :: n, i
      real(8) :: u(64, 64), v(64, 64)
      character(16) :: arg
      call get_command_argument(1, arg)
      read (arg, *) n
      u = 1
      v = 2
!$acc data copy(u, v)
      if (n .gt. 0) then
      if (WALL) then
!$acc parallel loop
      do i = 1, n
        u(i, 1) = u(i, 2) + i
      end do
      end if
      end if
!$acc parallel loop
      do i = 1, n
        v(i, 1) = v(i, 2) + i
      end do
!$acc end data
      print *, sum(u), sum(v)
      end program
