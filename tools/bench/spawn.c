// Times spawning, and messages between jobs. It builds against any MPI.
//
//   spawn rounds N   N times: spawn 3 workers, merge with them, and disconnect
//   spawn messages   ping-pong with the job's second rank or, if it has none, with a spawned child

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static MPI_Comm parent;

// The parents and their children as one communicator.
static MPI_Comm spawn_and_merge(char** argv, int children, MPI_Comm* inter) {
  *inter = parent;
  if (parent == MPI_COMM_NULL) {
    MPI_Comm_spawn(argv[0], argv + 1, children, MPI_INFO_NULL, 0, MPI_COMM_WORLD, inter,
                   MPI_ERRCODES_IGNORE);
  }
  MPI_Comm merged;
  MPI_Intercomm_merge(*inter, parent != MPI_COMM_NULL, &merged);
  return merged;
}

static void time_rounds(char** argv) {
  const int rounds = parent == MPI_COMM_NULL ? atoi(argv[2]) : 1;
  const double start = MPI_Wtime();
  int rank = 0;
  for (int round = 0; round < rounds; ++round) {
    MPI_Comm inter;
    MPI_Comm merged = spawn_and_merge(argv, 3, &inter);
    MPI_Comm_rank(merged, &rank);
    MPI_Barrier(merged);
    MPI_Comm_free(&merged);
    MPI_Comm_disconnect(&inter);
  }
  if (rank == 0) printf("%.1f ms a round\n", (MPI_Wtime() - start) / rounds * 1e3);
}

static int by_value(const void* first, const void* second) {
  return (*(const double*)first > *(const double*)second) -
         (*(const double*)first < *(const double*)second);
}

static void time_messages(char** argv) {
  enum { BATCHES = 15, TRIPS = 200 };
  static char buffer[1 << 20];
  static const int sizes[] = {8, 4 << 10, 64 << 10, 1 << 20};
  int size;
  int rank;
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  MPI_Comm inter = MPI_COMM_NULL;
  MPI_Comm pair = size == 1 ? spawn_and_merge(argv, 1, &inter) : MPI_COMM_WORLD;
  MPI_Comm_rank(pair, &rank);
  for (int i = 0; i < 4 && rank < 2; ++i) {
    double times[BATCHES];
    for (int batch = 0; batch < BATCHES; ++batch) {
      const double start = MPI_Wtime();
      for (int trip = 0; trip < TRIPS; ++trip) {
        if (rank == 0) MPI_Send(buffer, sizes[i], MPI_BYTE, 1, 0, pair);
        MPI_Recv(buffer, sizes[i], MPI_BYTE, 1 - rank, 0, pair, MPI_STATUS_IGNORE);
        if (rank == 1) MPI_Send(buffer, sizes[i], MPI_BYTE, 0, 0, pair);
      }
      times[batch] = (MPI_Wtime() - start) / (2 * TRIPS);
    }
    qsort(times, BATCHES, sizeof *times, by_value);
    if (rank == 0) printf("%d bytes: %.2f us one way\n", sizes[i], times[BATCHES / 2] * 1e6);
  }
  if (inter == MPI_COMM_NULL) return;
  MPI_Comm_free(&pair);
  MPI_Comm_disconnect(&inter);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_get_parent(&parent);
  if (argc == 3 && strcmp(argv[1], "rounds") == 0) {
    time_rounds(argv);
  } else if (argc == 2 && strcmp(argv[1], "messages") == 0) {
    time_messages(argv);
  } else {
    fprintf(stderr, "usage: %s rounds N | messages\n", argv[0]);
    MPI_Abort(MPI_COMM_WORLD, 2);
  }
  MPI_Finalize();
}
