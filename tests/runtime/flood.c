// Rank 0 sends until the TCP window closes, since rank 1 never reads.
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char** argv) {
  static char block[1 << 19];
  int rank = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 1) {
    puts("asleep");
    pause();
  }
  for (int count = 0; count < 100; ++count)
    MPI_Send(block, sizeof block, MPI_CHAR, 1, 0, MPI_COMM_WORLD);
  return MPI_Finalize();
}
