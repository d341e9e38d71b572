// Rank 0 of two, whose peer sends back what it gets. A receive must be posted before its send.
#include <mpi.h>
#include <string.h>

static void *posted[3];

int MPI_Comm_size(int world, int *size) {
  *size = 2;
  return 0;
}

int MPI_Alltoall(const void *from, int count, int type, void *to, int most, int own, int world) {
  memcpy(to, from, 2 * count * type);
  return 0;
}

int MPI_Allreduce(const void *from, void *to, int count, int type, int operation, int world) {
  // The peer's own message, which has the tag 2, arrives meanwhile.
  if (posted[2]) *(double *)posted[2] = 100;
  posted[2] = NULL;
  memmove(to, from == MPI_IN_PLACE ? to : from, count * type);
  return 0;
}

void mpi_allreduce_(const void *from, void *to, const int *count, const int *type) {
  MPI_Allreduce(from, to, *count, *type, MPI_SUM, MPI_COMM_WORLD);
}

int MPI_Send(const void *from, int count, int type, int rank, int tag, int world) {
  memmove(posted[tag], from, count * type);
  return 0;
}

int MPI_Isend(const void *from, int count, int type, int rank, int tag, int world, int *request) {
  return MPI_Send(from, count, type, rank, tag, world);
}

int MPI_Irecv(void *to, int count, int type, int rank, int tag, int world, int *request) {
  posted[tag] = to;
  return 0;
}

void mpi_irecv_(void *to, int *count, int *type, int *rank, const int *tag) { posted[*tag] = to; }

void mpi_wait_(void) {}

int MPI_Wait(int *request, void *status) { return 0; }

int MPI_Waitall(int count, int *requests, void *statuses) { return 0; }
