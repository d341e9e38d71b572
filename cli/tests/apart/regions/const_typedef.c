// A scalar's type has const in it.
#include <stdio.h>
#include <stdlib.h>
typedef const double fixed;
int main(int argc, char **argv) {
  int n = atoi(argv[argc - 1]), m = n + 3;
  double c[64][64];
#pragma acc parallel loop copyout(c)
  for (int i = 0; i <= n; i++) {
    double s = 0;
    for (int j = 0; j < m; j++) s += i * j;
    fixed u = s + 1;
    for (int j = 0; j < m; j++) c[i][j] = u;
  }
  for (int i = 0; i <= n; i++) printf("%.0f\n", c[i][2]);
}
