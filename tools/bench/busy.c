// How much longer an operation takes for rank 1 when rank 0 starts its side and then computes,
// compared with when rank 0 waits for it. Run it on 2 ranks. Times are medians, in microseconds.

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { kRounds = 15, kLargest = 8 << 20 };
static const char* const kCalls[] = {"isend",           "issend", "irecv",
                                     "irecv of issend", "ibcast", "iallreduce"};

static int rank;
static int* data;

static MPI_Request start(const char* call, int count) {
  MPI_Request request = MPI_REQUEST_NULL;
  if (strcmp(call, "ibcast") == 0) {
    MPI_Ibcast(data, count, MPI_INT, 0, MPI_COMM_WORLD, &request);
  } else if (strcmp(call, "iallreduce") == 0) {
    MPI_Iallreduce(MPI_IN_PLACE, data, count, MPI_INT, MPI_BOR, MPI_COMM_WORLD, &request);
  } else if (rank == (strstr(call, "irecv") != NULL ? 0 : 1)) {
    MPI_Irecv(data, count, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD, &request);
  } else if (strstr(call, "issend") != NULL) {
    MPI_Issend(data, count, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD, &request);
  } else {
    MPI_Isend(data, count, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD, &request);
  }
  return request;
}

static void compute_until(double end) {
  while (MPI_Wtime() < end) {
  }
}

static int ascending(const void* left, const void* right) {
  return (*(const double*)left > *(const double*)right) -
         (*(const double*)left < *(const double*)right);
}

static double time_of(const char* call, int count, double computing) {
  double times[kRounds];
  for (int round = 0; round < kRounds; ++round) {
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 1) compute_until(MPI_Wtime() + 30e-6);  // so that rank 0 has left the library
    const double began = MPI_Wtime();
    MPI_Request request = start(call, count);
    if (rank == 0) compute_until(began + computing);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    times[round] = MPI_Wtime() - began;
  }
  qsort(times, kRounds, sizeof *times, ascending);
  return times[kRounds / 2] * 1e6;
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  data = memset(malloc(kLargest), 1, kLargest);
  if (rank == 1)
    printf("%-16s %9s %9s %9s %9s\n", "call", "bytes", "waiting", "computing", "extra");
  for (size_t call = 0; call < sizeof kCalls / sizeof *kCalls; ++call) {
    for (int bytes = 8; bytes <= kLargest; bytes *= bytes == 8 ? 4096 : 16) {
      const int count = bytes / (int)sizeof *data;
      const double waiting = time_of(kCalls[call], count, 0);
      const double computing = time_of(kCalls[call], count, 1e-3 + bytes * 1e-9);
      if (rank != 1) continue;
      printf("%-16s %9d %9.0f %9.0f %9.0f\n", kCalls[call], bytes, waiting, computing,
             computing - waiting);
    }
  }
  free(data);
  return MPI_Finalize();
}
