// The array that the data construct holds in one call is the copied one in the next.
#include <stdio.h>
#include <stdlib.h>
void relax(double *a, double *b, int n) {
#pragma acc data copy(a[0:n])
  for (int t = 0; t < 4; t++) {
#pragma acc parallel loop copy(b[0:n])
    for (int i = 0; i < n; i++) a[i] += b[i] + 1;
#pragma acc parallel loop copy(b[0:n])
    for (int i = 0; i < n; i++) b[i] += a[i];
  }
}
int main(int argc, char **argv) {
  int n = atoi(argv[1]) + 6;
  double *u = calloc(n, 8), *v = calloc(n, 8);
  relax(u, v, n);
  relax(v, u, n);
  printf("%g %g\n", u[1], v[1]);
}
