// A region takes its own copy of the structure whose member another region changes.
#include <stdio.h>
#include <stdlib.h>
struct state { double u[8], scale; };
int main(int argc, char **argv) {
  int n = atoi(argv[1]);
  struct state s = {{1, 2, 3}, 2};
  double w[8] = {0};
  for (int t = 0; t < 4; t++) {
#pragma acc parallel loop copy(s.u[0:8])
    for (int i = 0; i < n; i++) s.u[i] += i + 1;
#pragma acc parallel loop firstprivate(s) copy(w)
    for (int i = 0; i < n; i++) w[i] += s.scale * s.u[0];
  }
  for (int i = 0; i < 8; i++) printf("%.0f\n", w[i]);
}
