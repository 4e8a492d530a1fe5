// Lesson 1: ping-pong, and the eager limit. See README.md in this folder.
// ranks: 2
// prints: every message came back

#include <mpi.h>
#include <stdio.h>
#include <string.h>

enum { kLongest = 1 << 19 };
static char message[kLongest];

int main(int argc, char** argv) {
  int rank = 0;
  int intact = 1;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);

  for (int bytes = 1 << 15; bytes <= kLongest && rank < 2; bytes *= 4) {
    if (rank == 0) {
      memset(message, 'x', bytes);
      const double start = MPI_Wtime();
      MPI_Send(message, bytes, MPI_CHAR, 1, 0, MPI_COMM_WORLD);
      message[bytes - 1] = 0;
      MPI_Recv(message, bytes, MPI_CHAR, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
      printf("%7d bytes there and back in %.1f us\n", bytes, (MPI_Wtime() - start) * 1e6);
      intact &= message[bytes - 1] == 'x';
    } else {
      MPI_Recv(message, bytes, MPI_CHAR, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
      MPI_Send(message, bytes, MPI_CHAR, 0, 0, MPI_COMM_WORLD);
    }
  }

  if (rank == 0 && intact) puts("every message came back");
  return MPI_Finalize();
}
