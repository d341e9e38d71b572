// As much of MPI as the programs in messages/ and pending/ use. A type is its size.
typedef int MPI_Request;
enum { MPI_COMM_WORLD, MPI_SUM, MPI_DOUBLE = 8 };
#define MPI_IN_PLACE ((void *)1)
#define MPI_STATUS_IGNORE 0
#define MPI_STATUSES_IGNORE 0

int MPI_Comm_size(int world, int *size);
int MPI_Alltoall(const void *from, int count, int type, void *to, int most, int own, int world);
int MPI_Allreduce(const void *from, void *to, int count, int type, int operation, int world);
int MPI_Send(const void *from, int count, int type, int rank, int tag, int world);
int MPI_Isend(const void *from, int count, int type, int rank, int tag, int world, int *request);
int MPI_Irecv(void *to, int count, int type, int rank, int tag, int world, int *request);
int MPI_Wait(int *request, void *status);
int MPI_Waitall(int count, int *requests, void *statuses);
