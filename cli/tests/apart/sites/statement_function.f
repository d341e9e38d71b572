C     A statement function reads the array, and an external function has its name.
      PROGRAM P
      DIMENSION A(16),B(16)
      CHARACTER*8 ARG
      F(J)=A(J)*2
      CALL GETARG(1,ARG)
      READ(ARG,*) N
      N=N+2
      DO 1 I=1,16
      A(I)=1
    1 B(I)=2
      DO 90 IT=1,3
C$ACC PARALLEL LOOP COPY(A)
      DO I=1,N
      A(I)=A(I)+I
      ENDDO
      PRINT *,F(2)
   90 CONTINUE
      PRINT *,A(1),A(2),B(2)
      END
      FUNCTION F(J)
      F=J
      END
