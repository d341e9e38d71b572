// One request of an array is awaited here, and the receive in a helper.
#include <stdio.h>
#include <stdlib.h>
#include <mpi.h>
void finish(MPI_Request *q) { MPI_Waitall(3, q, MPI_STATUSES_IGNORE); }
int main(int argc, char **argv) {
  int n = 4 + 2 * atoi(argv[1]);
  double *u = (double *)calloc(n, sizeof(double));
  MPI_Request q[3];
  double in[1], w[18] = {0};
  for (int t = 0; t < 4; t++) {
#pragma acc parallel loop copy(u[0:n], w)
    for (int i = 0; i < n; i++) w[i] += u[i] = 2 * u[i] + i + 1;
    MPI_Irecv(in, 1, MPI_DOUBLE, 0, 1, MPI_COMM_WORLD, &q[0]);
    MPI_Irecv(&u[0], 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, &q[1]);
    MPI_Send(&u[1], 1, MPI_DOUBLE, 0, 1, MPI_COMM_WORLD);
    MPI_Wait(&q[0], MPI_STATUS_IGNORE);
    MPI_Isend(&u[n - 1], 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, &q[2]);
    finish(q);
  }
  for (int i = 0; i < n; i++) printf("%g %g\n", u[i], w[i]);
  return 0;
}
