// One procedure posts a receive in one call and waits for it in a later call.
#include <stdio.h>
#include <stdlib.h>
#include <mpi.h>
void halo(double *u, int n, int finish) {
  static MPI_Request r;
  if (!finish) MPI_Irecv(&u[0], 1, MPI_DOUBLE, 1, 0, MPI_COMM_WORLD, &r);
  else MPI_Wait(&r, MPI_STATUS_IGNORE);
}
int main(int argc, char **argv) {
  int n = atoi(argv[1]) + 6;
  double *u = calloc(n, sizeof(double));
  for (int t = 0; t < 4; t++) {
    double edge = t + 5;
    halo(u, n, 0);
#pragma acc parallel loop copy(u[1:n-1])
    for (int i = 1; i < n; i++) u[i] += 1;
    MPI_Send(&edge, 1, MPI_DOUBLE, 1, 0, MPI_COMM_WORLD);
#pragma acc parallel loop copy(u[1:n-1])
    for (int i = 1; i < n; i++) u[i] *= 2;
    halo(u, n, 1);
#pragma acc parallel loop copy(u[0:n])
    for (int i = 0; i < n; i++) u[i] += 1;
  }
  printf("%g %g\n", u[0], u[1]);
}
