! A common block is each thread's own, which no data clause may name.
program p
integer :: n,i,t
real(8) :: u(8), w(8)
common /q/ u
!$omp threadprivate(/q/)
character(16) :: arg
call get_command_argument(1,arg)
read(arg,*) n
w=1
do t=1,4
u=t
!$acc parallel loop copy(w)
do i=1,n
w(i)=w(i)+u(i)
w(i)=w(i)+i
end do
w(1)=w(1)+u(1)
end do
print *,w
end
