// The host writes through an iterator.
#include <stdio.h>
#include <stdlib.h>
#include <vector>
#include <iostream>
#include <algorithm>
#include <iterator>
static void show(const double *v, int m) { for (int q = 0; q < m; q++) printf("%.0f ", v[q]); printf("\n"); }
static void st(std::vector<double> &v) { double *p = v.data(); int n = v.size();
#pragma acc parallel loop copy(p[0:n])
  for (int i = 0; i < n; i++) p[i] += i + 1;
}
int main(int argc, char **argv) {
  int n = atoi(argv[1]);
  std::vector<double> u(n + 1, 1), w(n + 1, 2);
  auto it = u.begin();
  for (int t = 0; t < 4; t++) { st(u); *it += 1; st(w); std::cout << *std::max_element(w.begin(), w.end()) << "\n"; }
  show(u.data(), u.size()); show(w.data(), w.size());
}
