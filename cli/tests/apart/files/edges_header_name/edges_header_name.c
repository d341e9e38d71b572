/* A header's macro reads a variable that has the name of the gangs' index. */
#include <stdio.h>
#include <stdlib.h>
#include "edges_header_name.h"
static double u[64][64], v[64][64];
int main(int argc, char **argv) {
  int i, n = atoi(argv[1]);
#pragma acc data copy(u, v)
  {
#pragma acc parallel loop
    for (i = 0; i < n; i++) u[0][i] = OFFSET + i;
#pragma acc parallel loop
    for (i = 0; i < n; i++) v[0][i] = i;
  }
  printf("%g %g\n", u[0][1], v[0][1]);
  return 0;
}
