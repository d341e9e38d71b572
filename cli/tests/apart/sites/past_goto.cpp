// A goto leads past the time loop.
#include <stdio.h>
#include <stdlib.h>
#include <vector>
static void show(const double *v, int m) { for (int q = 0; q < m; q++) printf("%.0f ", v[q]); printf("\n"); }
static void st(std::vector<double> &v) { double *p = v.data(); int n = v.size();
#pragma acc parallel loop copy(p[0:n])
  for (int i = 0; i < n; i++) p[i] += i + 1;
}
int main(int argc, char **argv) {
  int n = atoi(argv[1]);
  std::vector<double> u(n + 1, 1), w(n + 3, 2);
  if (n == 1) goto end;
  for (int t = 0; t < 4; t++) { st(u); st(w); u.swap(w); if (t == 2) break; }
end:
  show(u.data(), n + 1); show(w.data(), n + 1);
}
