// The halo arrives while two regions work on the interior.
#include <stdio.h>
#include <stdlib.h>
#include <mpi.h>
int main(int argc, char **argv) {
  int n = atoi(argv[1]) + 6;
  double *u = calloc(n, sizeof(double)), total = 0, s;
  MPI_Request r;
  for (int t = 0; t < 3; t++) {
    MPI_Irecv(&u[0], 1, MPI_DOUBLE, 1, 2, MPI_COMM_WORLD, &r);
    s = 0;
#pragma acc parallel loop copyin(u[1:n-1]) reduction(+:s)
    for (int i = 1; i < n; i++) s += u[i] + 1;
    MPI_Allreduce(&s, &total, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
#pragma acc parallel loop copy(u[1:n-1])
    for (int i = 1; i < n; i++) u[i] += total;
    MPI_Wait(&r, MPI_STATUS_IGNORE);
    printf("%g %g\n", u[0], total);
  }
}
