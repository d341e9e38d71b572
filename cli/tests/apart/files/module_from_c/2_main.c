// C calls a module procedure by its linker name, as in the header that CMake writes.
#include <stdio.h>
#include <stdlib.h>
#include "FC.h"
void ph_force(double *, int *);
int main(int argc, char **argv) {
  int n = atoi(argv[1]) + 6;
  double *u = (double *)malloc(n * sizeof(double));
  for (int i = 0; i < n; i++) u[i] = i;
  int m = n;
  for (int t = 0; t < 4; t++) {
#pragma acc parallel loop copy(u[0:n])
    for (int i = 0; i < n; i++) u[i] = 2 * u[i] + 1;
    ph_force(u, &m);
  }
  for (int i = 0; i < n; i++) printf("%g ", u[i]);
  return 0;
}
