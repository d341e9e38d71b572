// A count of MPI_DOUBLE is not a count of structures.
#include <stdio.h>
#include <stdlib.h>
#include <mpi.h>
typedef struct { double x, y, z; } Vec;
int main(int argc, char **argv) {
  int n = 4 + 2 * atoi(argv[1]);
  Vec *f = calloc(n, sizeof(Vec));
  for (int t = 0; t < 4; t++) {
#pragma acc parallel loop copy(f[0:n])
    for (int i = 0; i < n; i++) { f[i].x += i; f[i].z += t; }
    MPI_Allreduce(MPI_IN_PLACE, f, 3 * n, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  }
  for (int i = 0; i < n; i++) printf("%g %g\n", f[i].x, f[i].z);
  return 0;
}
