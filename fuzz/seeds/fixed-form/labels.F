      SUBROUTINE S(A,N)
      IMPLICIT REAL*8 (A-H), INTEGER (Z)
      PARAMETER (M=2*8)
      DIMENSION A(N,M)
      CHARACTER*4 T
      COMMON /C/ B(9), Z
      EQUIVALENCE (B(1), C)
      DATA T /4HA'B!/
      F(X) = X*X
C     A COMMENT
C$ACC REGION DO PARALLEL,
C$ACC& VECTOR(8)
      DO 10 I=1,N                                                       SEQ00010
      DO 10, J = 1,M,2
#if X
      IF (A(I,J)) 10,10,10
#endif
      A(I,J) = F(B(1)) +
* between
     1  A(I,J - 1) ! why
   10 CONTINUE
*$acc kernels
	DO 20 I=1,N
	IF (I .GT. 2) GO TO 20
	CALL G(A(I,1), 'it''s
	1 long')
20	A(I,2) = 0
     0END IF
!$acc end kernels
   30 FORMAT (1H ,I5)
      E N D
