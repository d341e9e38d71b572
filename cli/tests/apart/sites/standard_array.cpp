// The host writes an element of a std::array.
#include <stdio.h>
#include <stdlib.h>
#include <memory>
#include <valarray>
#include <array>
static void show(const double *v, int m) { for (int q = 0; q < m; q++) printf("%.0f ", v[q]); printf("\n"); }
static void st(double *p, int n) {
#pragma acc parallel loop copy(p[0:n])
  for (int i = 0; i < n; i++) p[i] += i + 1;
}
int main(int argc, char **argv) {
  int n = atoi(argv[1]);
  std::array<double, 16> r{};
  std::unique_ptr<double[]> u(new double[n + 1]());
  std::valarray<double> v(1.0, n + 1);
  for (int t = 0; t < 4; t++) { st(r.data(), n); r[0] += 1; st(u.get(), n); u[0] += 1; st(&v[0], n); v *= 2.0; }
  show(r.data(), n); show(u.get(), n); show(&v[0], n);
}
