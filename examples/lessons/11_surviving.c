// Lesson 11: a sum that comes out right although ranks die. See README.md here.
// The arguments are the ranks that die: the first in step 1, the next in step 2, and so on.
// prints: step 3: 4 ranks make it 500500

#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { kLast = 1000, kSteps = 4 };

// Adds up 1 to kLast. The shares follow from the communicator, so any number of ranks will do.
static int add_up(MPI_Comm comm, int* sum) {
  int rank = 0;
  int size = 0;
  MPI_Comm_rank(comm, &rank);
  MPI_Comm_size(comm, &size);
  *sum = 0;
  for (int number = 1 + rank; number <= kLast; number += size) *sum += number;
  usleep(5000);  // stands for real work
  return MPI_Allreduce(MPI_IN_PLACE, sum, 1, MPI_INT, MPI_SUM, comm);
}

// A call can succeed on one rank and fail on another. This gives all survivors the same answer.
static int worked_everywhere(MPI_Comm comm, int result) {
  int worked = result == MPI_SUCCESS;
  if (!worked) MPIX_Comm_revoke(comm);  // others may still be waiting for this rank
  return MPIX_Comm_agree(comm, &worked) == MPI_SUCCESS && worked;
}

static void leave_out_the_dead(MPI_Comm* comm) {
  MPI_Comm survivors;
  MPIX_Comm_shrink(*comm, &survivors);
  MPI_Comm_free(comm);
  *comm = survivors;
}

int main(int argc, char** argv) {
  int world_rank = 0;
  MPI_Comm comm;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &world_rank);
  MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);

  for (int step = 0; step < kSteps; ++step) {
    if (step > 0 && step < argc && strtol(argv[step], NULL, 10) == world_rank) raise(SIGKILL);
    int sum = 0;
    while (!worked_everywhere(comm, add_up(comm, &sum))) leave_out_the_dead(&comm);

    int rank = 0;
    int size = 0;
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &size);
    if (rank == 0) printf("step %d: %d ranks make it %d\n", step, size, sum);
    fflush(stdout);  // or the line would die with this rank
  }
  MPI_Comm_free(&comm);
  return MPI_Finalize();
}
