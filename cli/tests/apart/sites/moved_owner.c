// A pointer to the structure that holds the array is first set inside the loop.
#include <stdio.h>
#include <stdlib.h>
struct field { double *u; };
static void step(struct field *f, int n) {
  double *u = f->u;
#pragma acc parallel loop copy(u[0:n])
  for (int i = 0; i < n; i++) u[i] += i + 1;
}
int main(int argc, char **argv) {
  int n = atoi(argv[1]) + 2;
  struct field f, g, *p = NULL;
  f.u = calloc(n, sizeof(double));
  g.u = calloc(n, sizeof(double));
  for (int t = 0; t < 3; t++) {
    p = t == 1 ? &g : &f;
    step(p, n);
  }
  printf("%g %g\n", f.u[1], g.u[1]);
}
