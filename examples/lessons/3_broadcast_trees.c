// Lesson 3: broadcast trees. See README.md in this folder.
// ranks: 8
// prints: rank 7 has 42

#include <mpi.h>
#include <stdio.h>

enum { kCount = 256 };  // 1 KiB of ints
static int numbers[kCount];

int main(int argc, char** argv) {
  int rank = 0;
  int size = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);

  if (rank == 0) numbers[kCount - 1] = 42;
  MPI_Barrier(MPI_COMM_WORLD);  // so that the ranks start together in the trace
  MPI_Bcast(numbers, kCount, MPI_INT, 0, MPI_COMM_WORLD);

  if (rank == size - 1) printf("rank %d has %d\n", rank, numbers[kCount - 1]);
  return MPI_Finalize();
}
