// Lesson 9: a wildcard receive takes whichever message comes first. See README.md here.
// prints: rank 0 heard:

#include <mpi.h>
#include <stdio.h>

enum { kNumberTag, kTurnTag };

int main(int argc, char** argv) {
  int rank = 0;
  int size = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);

  // The ranks count aloud. Each waits for its turn, sends its number, and passes the turn on.
  if (rank > 0) {
    MPI_Recv(NULL, 0, MPI_INT, rank - 1, kTurnTag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Send(&rank, 1, MPI_INT, 0, kNumberTag, MPI_COMM_WORLD);
  }
  if (rank + 1 < size) MPI_Send(NULL, 0, MPI_INT, rank + 1, kTurnTag, MPI_COMM_WORLD);

  if (rank == 0) {
    printf("rank 0 heard:");
    for (int speaker = 1; speaker < size; ++speaker) {
      int number = 0;
      MPI_Recv(&number, 1, MPI_INT, MPI_ANY_SOURCE, kNumberTag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
      printf(" %d", number);
    }
    printf("\n");
  }
  return MPI_Finalize();
}
