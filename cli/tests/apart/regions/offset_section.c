// The section leaves out the pointer's first element.
#include <stdio.h>
#include <stdlib.h>
int main(int argc, char **argv) {
  int n = atoi(argv[argc - 1]), m = n + 3;
  double *w = calloc(64, sizeof *w);
#pragma acc parallel loop copyout(w[1:n])
  for (int i = 1; i <= n; i++) {
    w[i] = 0;
    for (int j = 0; j < m; j++) w[i] += i * j;
  }
  for (int i = 0; i <= n; i++) printf("%.0f\n", w[i]);
}
