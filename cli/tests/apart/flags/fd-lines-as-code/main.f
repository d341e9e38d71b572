C     Built with -fd-lines-as-code, the D line reads the array on the host.
      PROGRAM P
      DIMENSION A(16)
      CHARACTER*8 ARG
      CALL GETARG(1,ARG)
      READ(ARG,*) N
      A=0
      DO 5 K=1,2
C$ACC PARALLEL LOOP COPY(A)
      DO I=1,N+2
      A(I)=A(I)+I
      ENDDO
D     PRINT *,A(2)
    5 CONTINUE
      END
