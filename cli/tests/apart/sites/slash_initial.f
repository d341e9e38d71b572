C     An array with an initial value between slashes is saved between calls.
      PROGRAM P
      DIMENSION A(16),B(16)
      CHARACTER*8 ARG
      CALL GETARG(1,ARG)
      READ(ARG,*) N
      N=N+2
      DO 1 I=1,16
      A(I)=1
    1 B(I)=2
      DO 90 IT=1,3
      CALL W(N)
   90 CONTINUE
      PRINT *,A(1),A(2),B(2)
      END
      SUBROUTINE W(N)
      REAL A(16)/16*0./
      PRINT *,A(2)
      DO 5 K=1,2
C$ACC PARALLEL LOOP COPY(A)
      DO I=1,N
      A(I)=A(I)+I
      ENDDO
    5 CONTINUE
      END
