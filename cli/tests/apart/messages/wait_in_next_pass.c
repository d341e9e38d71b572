// A receive is posted at the end of one pass, and awaited at the start of the next.
#include <stdio.h>
#include <stdlib.h>
#include <mpi.h>
int main(int argc, char **argv) {
  int n = 4 + 2 * atoi(argv[1]);
  double *u = (double *)calloc(n, sizeof(double));
  double halo[1] = {0}, edge[1];
  MPI_Request request;
  for (int t = 0; t < 4; t++) {
    if (t > 0) MPI_Wait(&request, MPI_STATUS_IGNORE);
#pragma acc parallel loop copy(u[0:n]) copyin(halo[0:1])
    for (int i = 0; i < n; i++) u[i] = 2 * u[i] + halo[0];
    MPI_Irecv(halo, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, &request);
    edge[0] = t + 1;
    MPI_Send(edge, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD);
  }
  MPI_Wait(&request, MPI_STATUS_IGNORE);
#pragma acc parallel loop copy(u[0:n]) copyin(halo[0:1])
  for (int i = 0; i < n; i++) u[i] = 2 * u[i] + halo[0];
  for (int i = 0; i < n; i++) printf("%g\n", u[i]);
  return 0;
}
