// A destructor takes the array off the device before the loop.
#include <stdio.h>
#include <stdlib.h>
struct Dev { double *p; int n; ~Dev(){ double *q=p; int m=n;
#pragma acc exit data copyout(q[0:m])
} };
int main(int argc, char **argv) {
  int n = atoi(argv[1]) + 6;
  double *b=new double[n]();
#pragma acc enter data copyin(b[0:n])
{ Dev d{b,n}; }
  for (int t = 0; t < 4; t++) {
#pragma acc parallel loop copy(b[0:n])
    for (int i = 0; i < n; i++) b[i] = 2 * b[i] + 1;
  }
  printf("%g\n", b[1]);
}
