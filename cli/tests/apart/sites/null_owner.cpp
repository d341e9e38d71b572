// The host follows a pointer to the vector only where that is not null.
#include <stdio.h>
#include <stdlib.h>
#include <vector>
static void show(const double *v, int m) { for (int q = 0; q < m; q++) printf("%.0f ", v[q]); printf("\n"); }
struct Grid { std::vector<double> u; };
static void st(Grid &g) { double *p = g.u.data(); int n = g.u.size();
#pragma acc parallel loop copy(p[0:n])
  for (int i = 0; i < n; i++) p[i] += i + 1;
}
static double probe(const Grid *g) { if (!g) return 0; return g->u[0]; }
static double probe2(const Grid *g) { return g ? g->u[0] : 0; }
int main(int argc, char **argv) {
  int n = atoi(argv[1]);
  Grid g; g.u.assign(n + 1, 1);
  for (int t = 0; t < 4; t++) { st(g); printf("%g\n", probe(t % 2 ? &g : nullptr)); printf("%g\n", probe2(t % 2 ? nullptr : &g)); }
  show(g.u.data(), n + 1);
}
