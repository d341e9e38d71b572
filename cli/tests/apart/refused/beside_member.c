// Two members share a directive, and the host's copy of one must stay as it is.
#include <stdio.h>
#include <stdlib.h>
struct state { double u[8], v[8]; };
int main(int argc, char **argv) {
  int n = atoi(argv[1]);
  struct state s = {{1, 2, 3}, {4, 5, 6}};
  for (int t = 0; t < 4; t++) {
#pragma acc parallel loop copy(s.u[0:8]) copyin(s.v[0:8])
    for (int i = 0; i < n; i++) { s.v[i] = t; s.u[i] += s.v[i]; }
  }
  for (int i = 0; i < 8; i++) printf("%.0f\n", s.u[i]);
}
