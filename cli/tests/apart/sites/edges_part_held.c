/* Only a part of an array is on the device where its edge is not set. */
#include <stdio.h>
#include <stdlib.h>
static double u[64][64], v[64][64];
int main(int argc, char **argv) {
  int i, n = atoi(argv[1]), m = n > 100 ? 64 : 2;
#pragma acc data copy(u, v[0:m])
  {
    if (n > 100) {
#pragma acc parallel loop
    for (i = 0; i < n; i++) v[0][i] = i;
    }
#pragma acc parallel loop
    for (i = 0; i < n; i++) u[0][i] = i;
  }
  printf("%g %g\n", u[0][1], v[0][1]);
  return 0;
}
