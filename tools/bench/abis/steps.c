/* Short calls on two ranks. This is built as a library with each MPI, for time_steps.py to time. */

#include <mpi.h>

enum { kWindow = 64 };

static int rank;
static double mine[kWindow], theirs[kWindow];

void start(void) {
  int is_started;
  MPI_Initialized(&is_started);
  if (!is_started) MPI_Init(0, 0);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
}

void finish(void) { MPI_Finalize(); }

void pingpong(void) {
  if (rank == 0) MPI_Send(mine, 1, MPI_DOUBLE, 1, 0, MPI_COMM_WORLD);
  MPI_Recv(mine, 1, MPI_DOUBLE, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  if (rank == 1) MPI_Send(mine, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD);
}

void barrier(void) { MPI_Barrier(MPI_COMM_WORLD); }

void window(void) {
  MPI_Request requests[kWindow];
  for (int i = 0; i < kWindow; ++i) {
    if (rank == 0) MPI_Isend(&mine[i], 1, MPI_DOUBLE, 1, 0, MPI_COMM_WORLD, &requests[i]);
    if (rank == 1) MPI_Irecv(&theirs[i], 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, &requests[i]);
  }
  MPI_Waitall(kWindow, requests, MPI_STATUSES_IGNORE);
  barrier();
}

void bcast(void) { MPI_Bcast(mine, 1, MPI_DOUBLE, 0, MPI_COMM_WORLD); }
void reduce(void) { MPI_Reduce(mine, theirs, 1, MPI_DOUBLE, MPI_SUM, 0, MPI_COMM_WORLD); }
void allreduce(void) { MPI_Allreduce(mine, theirs, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD); }
void alltoall(void) { MPI_Alltoall(mine, 1, MPI_DOUBLE, theirs, 1, MPI_DOUBLE, MPI_COMM_WORLD); }

/* The time of one step, until both ranks are done. */
double seconds_for(void (*step)(void), int count) {
  barrier();
  const double begin = MPI_Wtime();
  for (int i = 0; i < count; ++i) step();
  barrier();
  return (MPI_Wtime() - begin) / count;
}
