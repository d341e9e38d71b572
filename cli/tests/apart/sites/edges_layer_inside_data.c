/* Two `kernels` regions count layers with a variable that is declared inside a `data` construct. */
#include <stdio.h>
#include <stdlib.h>
static double u[8][8], v[8][8];
int main(int argc, char **argv) {
  int n = atoi(argv[1]);
#pragma acc data copy(u, v)
  {
    int k;
#pragma acc kernels
    for (k = 0; k < 2; k++)
      for (int i = 0; i < n; i++) u[k][i] += 1;
#pragma acc kernels
    for (k = 0; k < 2; k++)
      for (int i = 0; i < n; i++) v[k][i] += 1;
  }
  printf("%g %g\n", u[1][0], v[1][0]);
  return 0;
}
