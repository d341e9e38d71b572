// A writer out of sight reads the array that it was given when it is flushed.
#include <stdio.h>
#include <stdlib.h>
#include "w.h"
int main(int argc, char **argv) {
  int n = atoi(argv[1]) + 6;
  double *u = (double *)malloc(n * sizeof(double));
  for (int i = 0; i < n; i++) u[i] = i;
  Writer out;
  out.attach(u);
  for (int t = 0; t < 4; t++) {
#pragma acc parallel loop copy(u[0:n])
    for (int i = 0; i < n; i++) u[i] = 2 * u[i] + 1;
    out.flush();
  }
  for (int i = 0; i < n; i++) printf("%g ", u[i]);
  return 0;
}
