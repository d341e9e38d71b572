// The clause names only a part of an array of fixed length.
#include <stdio.h>
#include <stdlib.h>
int main(int argc, char **argv) {
  int n = atoi(argv[argc - 1]), m = n + 3;
  double w[64];
#pragma acc parallel loop copyout(w[0:n+1])
  for (int i = 0; i <= n; i++) {
    w[i] = 0;
    for (int j = 0; j < m; j++) w[i] += i * j;
  }
  for (int i = 0; i <= n; i++) printf("%.0f\n", w[i]);
}
