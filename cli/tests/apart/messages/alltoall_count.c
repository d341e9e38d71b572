// MPI_Alltoall reads its count once for each rank.
#include <stdio.h>
#include <stdlib.h>
#include <mpi.h>
int main(int argc, char **argv) {
  int n = 4 + 2 * atoi(argv[1]);
  double *u = (double *)calloc(n, sizeof(double));
  double *r = calloc(n, sizeof(double));
  int ranks;
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  int block = n / ranks;
  for (int t = 0; t < 4; t++) {
#pragma acc parallel loop copy(u[0:n])
    for (int i = 0; i < n; i++) u[i] = 2 * u[i] + i + 1;
    MPI_Alltoall(u, block, MPI_DOUBLE, r, block, MPI_DOUBLE, MPI_COMM_WORLD);
  }
  for (int i = 0; i < n; i++) printf("%g\n", r[i]);
  return 0;
}
