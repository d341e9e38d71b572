C     Old code that is built with -fno-automatic keeps its local array between calls.
      PROGRAM P
      CHARACTER*8 ARG
      CALL GETARG(1,ARG)
      READ(ARG,*) N
      DO 10 IT=1,3
      CALL W(IT,N+2)
   10 CONTINUE
      END
      SUBROUTINE W(IT,N)
      DIMENSION A(16)
      IF (IT.EQ.1) A=0
      PRINT *,A(2)
      DO 5 K=1,2
C$ACC PARALLEL LOOP COPY(A)
      DO I=1,N
      A(I)=A(I)+I
      ENDDO
    5 CONTINUE
      END
