// One region maps a member, and its neighbour the whole structure.
#include <stdio.h>
#include <stdlib.h>
struct state { double u[8], v[8]; };
int main(int argc, char **argv) {
  int n = atoi(argv[1]);
  struct state s = {{1, 2, 3}, {4, 5, 6}};
#pragma acc parallel loop copy(s.u[0:8])
  for (int i = 0; i < n; i++) s.u[i] += i;
#pragma acc parallel loop
  for (int i = 0; i < n; i++) s.v[i] += 1;
  for (int i = 0; i < 8; i++) printf("%.0f %.0f\n", s.u[i], s.v[i]);
}
