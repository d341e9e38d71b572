// The call means the specialisation in the other file, and not the header's template.
#include <stdio.h>
#include <stdlib.h>
#include "dump.h"
int main(int argc, char **argv) {
  int n = 4 + 2 * atoi(argv[1]);
  double *u = (double *)calloc(n, sizeof(double));
  for (int t = 0; t < 4; t++) {
#pragma acc parallel loop copy(u[0:n])
    for (int i = 0; i < n; i++) u[i] = 2 * u[i] + i + 1;
    dump(u, n);
  }
  for (int i = 0; i < n; i++) printf("%g\n", u[i]);
  return 0;
}
