/* The `data` construct holds an empty part of an array, which a region then copies itself. */
#include <stdio.h>
#include <stdlib.h>
static double u[8][8], v[8][8];
int main(int argc, char **argv) {
  int i, n = atoi(argv[1]), m = n > 2 ? 8 : 0;
#pragma acc data copy(u, v[0:m])
  {
#pragma acc parallel loop
    for (i = 0; i < n; i++) u[0][i] = i + 1;
#pragma acc parallel loop copy(v)
    for (i = 0; i < n; i++) v[0][i] = i + 1;
  }
  printf("%g %g\n", u[0][0], v[0][0]);
  return 0;
}
