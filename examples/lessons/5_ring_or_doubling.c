// Lesson 5: an allreduce round a ring, or by recursive doubling. See README.md in this folder.
// ranks: 8
// prints: the last sum is 28

#include <mpi.h>
#include <stdio.h>

enum { kCount = 1 << 13 };  // 32 KiB of ints
static int numbers[kCount];

int main(int argc, char** argv) {
  int rank = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  for (int i = 0; i < kCount; ++i) numbers[i] = rank;

  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Allreduce(MPI_IN_PLACE, numbers, kCount, MPI_INT, MPI_SUM, MPI_COMM_WORLD);

  if (rank == 0) printf("the last sum is %d\n", numbers[kCount - 1]);
  return MPI_Finalize();
}
