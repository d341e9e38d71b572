// An array parameter is a pointer, so its bare name is not its data.
#include <stdio.h>
#include <stdlib.h>
static void show(const double *v, int m) { for (int q = 0; q < m; q++) printf("%.0f ", v[q]); printf("\n"); }
static void run(int n, double u[16]) {
  for (int t = 0; t < 4; t++) {
#pragma acc parallel loop copy(u[0:16])
    for (int i = 0; i < n; i++) u[i] += i;
    for (int i = 0; i < n; i++) if (u[i] > 5) u[i] = 0;
  }
}
int main(int argc, char **argv) {
  int n = atoi(argv[1]);
  double u[16] = {0}, v[20] = {0};
  run(n, u); show(u, 16); 
  run(n, v + 2); show(v, 20);
}
