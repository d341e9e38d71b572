c     Fixed form allows a blank inside a name.
      program p
      dimension temperature(20), pressurefield(20), velocityfield(20)
      character*16 arg
      call getarg(1, arg)
      read(arg,*) n
      data temperature/20*1./, pressurefield/20*2./,velocityfield/20*3./
      do 20 it = 1, 4
c$acc kernels
      do 10 i = 1, n
      temperature(i) = temperature(i) + pressure field(i)               SEQ00010
      velocityfield(i) = velocityfield(i) + temperature(i)
   10 continue
c$acc end kernels
      if (it .eq. 2) go to 15
      if (it .gt. 1) pressurefield(it + 1) = temperature(it) +          SEQ00020
     &   velocityfield(it)
   15 write(*,900) temperature(1), velocity field(2)
   20 continue
  900 format(2f8.1)
      print *, temperature, velocityfield
      end
