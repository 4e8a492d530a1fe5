// A program to trace. argv[1] is how many times a token goes round; argv[2] names its communicator.
// With a third argument, rank 1 crashes at the end.
#include <mpi.h>
#include <signal.h>
#include <stdlib.h>

int main(int argc, char** argv) {
  int rank = 0;
  int size = 0;
  MPI_Comm ring;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  MPI_Comm_dup(MPI_COMM_WORLD, &ring);
  MPI_Comm_set_name(ring, argv[2]);
  MPI_Barrier(MPI_COMM_WORLD);
  for (long lap = strtol(argv[1], NULL, 10); lap > 0; --lap) {
    int token = rank;
    MPI_Sendrecv_replace(&token, 1, MPI_INT, (rank + 1) % size, 5, (rank + size - 1) % size, 5,
                         ring, MPI_STATUS_IGNORE);
  }
  if (argc > 3 && rank == 1) raise(SIGKILL);
  MPI_Barrier(MPI_COMM_WORLD);
  return MPI_Finalize();
}
