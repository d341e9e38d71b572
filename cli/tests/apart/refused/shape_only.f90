! A region maps an array of which it only asks the size, and which the host then frees.
program p
integer :: n,i,t
real(8) :: u(8)
real(8), allocatable :: w(:)
character(16) :: arg
call get_command_argument(1,arg)
read(arg,*) n
u=1
!$acc enter data copyin(u)
do t=1,4
allocate(w(t))
w=0
!$acc parallel loop present(u)
do i=1,n
u(i)=u(i)+size(w)
end do
deallocate(w)
end do
!$acc exit data copyout(u)
print *,u
end
