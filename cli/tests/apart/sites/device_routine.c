// The host and a region call the same routine.
#include <stdio.h>
#include <stdlib.h>
static void show(const double *v, int m) { for (int q = 0; q < m; q++) printf("%.0f ", v[q]); printf("\n"); }
#pragma acc routine seq
static double norm(const double *v, int k) { return v[k] * 2; }
int main(int argc, char **argv) {
  int n = atoi(argv[1]);
  double *a = (double *)malloc((n + 2) * sizeof(double));
  double *b = (double *)malloc((n + 2) * sizeof(double));
  for (int i = 0; i < n + 2; i++) { a[i] = i + 1; b[i] = 3 * i + 2; }
  for (int t = 0; t < 4; t++) {
#pragma acc parallel loop copy(a[0:n+2]) copyin(b[0:n+2])
    for (int i = 0; i < n; i++) a[i] += norm(b, i);
    printf("%g\n", norm(a, n / 2));
  }
  show(a, n);
}
