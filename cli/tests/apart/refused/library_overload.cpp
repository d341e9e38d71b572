// The program's own accumulate takes other types, so the call means std::accumulate.
#include <stdio.h>
#include <stdlib.h>
#include <numeric>
using namespace std;
void accumulate(double *total, const double *part, int n) { for (int i = 0; i < n; i++) total[i] += part[i]; }
int main(int argc, char **argv) {
  int n = 4 + 2 * atoi(argv[1]);
  double *u = (double *)calloc(n, sizeof(double));
  for (int t = 0; t < 4; t++) {
#pragma acc parallel loop copy(u[0:n])
    for (int i = 0; i < n; i++) u[i] = 2 * u[i] + i + 1;
    printf("%g\n", accumulate(u, u + n, 0.0));
  }
  for (int i = 0; i < n; i++) printf("%g\n", u[i]);
  return 0;
}
