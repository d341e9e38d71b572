// A parameter with two bounds is a pointer too.
#include <stdio.h>
#include <stdlib.h>
static void rep(double x[4][4]) { for (int i = 0; i < 4; i++) if (i) printf("%g ", x[i][i]); }
int main(int argc, char **argv) {
  int n = atoi(argv[1]);
  double u[4][4] = {{0}};
  for (int t = 0; t < 4; t++) {
#pragma acc parallel loop copy(u)
    for (int i = 0; i < 4; i++) u[i][i] += i + n;
    rep(u);
  }
}
