// The array enters the device only after the loop, whose regions copy it themselves.
#include <stdio.h>
#include <stdlib.h>
int main(int argc, char **argv) {
  int n = 4 + 2 * atoi(argv[1]);
  double *u = (double *)calloc(n, sizeof(double));
  for (int t = 0; t < 4; t++) {
#pragma acc parallel loop copy(u[0:n])
    for (int i = 0; i < n; i++) u[i] = 2 * u[i] + i + 1;
  }
#pragma acc enter data copyin(u[0:n])
#pragma acc parallel loop copy(u[0:n])
  for (int i = 0; i < n; i++) u[i] += 1;
#pragma acc exit data copyout(u[0:n])
  for (int i = 0; i < n; i++) printf("%g\n", u[i]);
  return 0;
}
