// Lesson 4: a pipelined reduction, and its segment size. See README.md in this folder.
// prints: every sum is 10

#include <mpi.h>
#include <stdio.h>

enum { kCount = 1 << 16 };  // 256 KiB of ints
static int own[kCount];
static int sums[kCount];

int main(int argc, char** argv) {
  int rank = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  for (int i = 0; i < kCount; ++i) own[i] = rank + 1;

  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Reduce(own, sums, kCount, MPI_INT, MPI_SUM, 0, MPI_COMM_WORLD);

  int alike = 1;
  for (int i = 0; i < kCount; ++i) alike &= sums[i] == sums[0];
  if (rank == 0 && alike) printf("every sum is %d\n", sums[0]);
  return MPI_Finalize();
}
