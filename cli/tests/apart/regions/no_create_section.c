/* `no_create` names a section that starts after the pointer, and the host's copy is stale. */
#include <stdio.h>
#include <stdlib.h>
int main(int argc, char **argv) {
  int n = atoi(argv[argc - 1]) + 1;
  double *a = calloc(64, sizeof *a), *y = calloc(64, sizeof *y), sum = 0;
  for (int i = 0; i < 64; i++) a[i] = i;
#pragma acc enter data copyin(a[4:n])
#ifdef _OPENACC
  for (int i = 0; i < 64; i++) a[i] = -1000;
#endif
#pragma acc kernels no_create(a[4:n]) copy(y[4:n])
  {
#pragma acc loop independent
    for (int i = 4; i < n + 4; i++) y[i] = 2 * a[i];
#pragma acc loop independent reduction(+:sum)
    for (int i = 4; i < n + 4; i++) sum += y[i] + a[i];
  }
  printf("%g\n", sum);
}
