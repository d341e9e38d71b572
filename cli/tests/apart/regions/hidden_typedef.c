// The function gives the name of the array's type another meaning.
#include <stdio.h>
#include <stdlib.h>
typedef double real;
static real y[64];
int main(int argc, char **argv) {
  int n = atoi(argv[argc - 1]), m = n + 3;
  typedef float real;
  for (int i = 0; i <= n; i++) y[i] = (real)1e9;
#pragma acc parallel loop copy(y)
  for (int i = 0; i <= n; i++)
    for (int j = 0; j < m; j++) y[i] += i + j;
  for (int i = 0; i <= n; i++) printf("%.0f\n", y[i]);
}
