/* The `data` construct holds a pointer, and not what it points to. */
#include <stdio.h>
#include <stdlib.h>
static double u[8][8];
int main(int argc, char **argv) {
  int i, n = atoi(argv[1]);
  double (*p)[8] = calloc(8, sizeof *p);
#pragma acc data copy(u) copyin(p)
  {
#pragma acc parallel loop
    for (i = 0; i < n; i++) u[0][i] = i + 1;
#pragma acc parallel loop copy(p[0:8])
    for (i = 0; i < n; i++) p[0][i] = i + 1;
  }
  printf("%g %g\n", u[0][0], p[0][0]);
  free(p);
  return 0;
}
