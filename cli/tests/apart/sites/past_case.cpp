// A case label follows the use of a vector.
#include <stdio.h>
#include <stdlib.h>
#include <vector>
static void show(const double *v, int m) { for (int q = 0; q < m; q++) printf("%.0f ", v[q]); printf("\n"); }
static void st(std::vector<double> &v) { double *p = v.data(); int n = v.size();
#pragma acc parallel loop copy(p[0:n])
  for (int i = 0; i < n; i++) p[i] += i + 1;
}
static void rep(std::vector<double> &v, int mode) {
  switch (mode) {
  case 0: printf("%g\n", v[0]); break;
  case 1: v[0] = 1; break;
  default: printf("-\n");
  }
}
int main(int argc, char **argv) {
  int n = atoi(argv[1]);
  std::vector<double> u(n + 1, 1);
  for (int t = 0; t < 4; t++) { st(u); rep(u, t); }
  show(u.data(), n + 1);
}
