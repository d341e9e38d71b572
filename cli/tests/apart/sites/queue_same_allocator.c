// Two fields get their memory from one line, and only one is on the device.
#include <stdio.h>
#include <stdlib.h>
typedef struct { double *v; int n; } Field;
void init(Field *f, int n) { f->v = calloc(n, sizeof(double)); f->n = n; }
int main(int argc, char **argv) {
  int n = atoi(argv[1]) + 6;
  Field coefficient, heat;
  init(&coefficient, n);
  init(&heat, n);
  double *c = coefficient.v, *u = heat.v;
#pragma acc data copyin(c[0:n])
  for (int t = 0; t < 4; t++) {
#pragma acc parallel loop copy(u[0:n])
    for (int i = 0; i < n; i++) u[i] = 2 * u[i] + c[i] + 1;
  }
  printf("%g\n", u[1]);
}
