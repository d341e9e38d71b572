// Only the class may name the vector.
#include <stdio.h>
#include <stdlib.h>
#include <vector>
static void show(const double *v, int m) { for (int q = 0; q < m; q++) printf("%.0f ", v[q]); printf("\n"); }
static void st(double *p, int n) {
#pragma acc parallel loop copy(p[0:n])
  for (int i = 0; i < n; i++) p[i] += i + 1;
}
struct Probe {
  const double *p;
  double get(int i) const { return p[i]; }
};
class Model {
  std::vector<double> u;
public:
  Model(int n) : u(n + 1, 1) {}
  void step() { st(u.data(), u.size()); }
  void print() const { show(u.data(), u.size()); }
};
int main(int argc, char **argv) {
  int n = atoi(argv[1]);
  Model m(n);
  for (int t = 0; t < 4; t++) { m.step(); if (t == 2) m.print(); }
}
