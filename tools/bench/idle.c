// The least MPI program, for timing a launch. Given an argument, it also prints the ranks' mean
// proportional set size in KiB, read while all of them are alive: first idle, and then after some
// alltoalls of 1 KiB blocks, whose buffers are freed again.

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

#include "pss.h"

static void print_mean_size(int rank, int size) {
  MPI_Barrier(MPI_COMM_WORLD);
  long kib = proportional_kib();
  MPI_Allreduce(MPI_IN_PLACE, &kib, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
  if (rank == 0) printf("%ld\n", kib / size);
}

static void exchange_blocks(int size) {
  enum { block = 1024, calls = 10 };
  const size_t bytes = (size_t)size * block;
  char* buffers = calloc(2, bytes);
  for (int call = 0; call < calls; ++call) {
    MPI_Alltoall(buffers, block, MPI_BYTE, buffers + bytes, block, MPI_BYTE, MPI_COMM_WORLD);
  }
  free(buffers);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  if (argc > 1) {
    int rank = 0;
    int size = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    print_mean_size(rank, size);
    exchange_blocks(size);
    print_mean_size(rank, size);
  }
  MPI_Finalize();
  return 0;
}
