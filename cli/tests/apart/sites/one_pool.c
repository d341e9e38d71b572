// Two arrays lie side by side in one allocation.
#include <stdio.h>
#include <stdlib.h>
static void show(const double *v, int m) { for (int q = 0; q < m; q++) printf("%.0f ", v[q]); printf("\n"); }
int main(int argc, char **argv) {
  int n = atoi(argv[1]);
  double *pool = calloc(2 * n + 2, sizeof(double));
  double *a = pool, *b = pool + n;
  for (int t = 0; t < 4; t++) {
#pragma acc parallel loop copy(a[0:n])
    for (int i = 0; i < n; i++) a[i] += i;
#pragma acc parallel loop copy(b[0:n]) copyin(a[0:n])
    for (int i = 0; i < n; i++) b[i] += a[i];
    pool[n] += 1;
  }
  show(pool, 2*n+2);
}
