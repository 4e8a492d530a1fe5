// A solver that outlives its ranks: minirun --fault-tolerant -np 4 ./respawn
//
// Heat spreads along a rod, of which each rank has a part. After every few steps the ranks gather
// the whole rod, as a checkpoint. When one dies, the others shrink their communicator, spawn a
// replacement, and go on from the last checkpoint. To show that, three ranks kill themselves.
//
// ranks: 0

#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

enum { CELLS = 1200, STEPS = 400, STEPS_PER_CHECKPOINT = 50 };

// All that a replacement needs to know.
typedef struct {
  int step;
  int ranks;
  int repairs;
  double rod[CELLS + 2];  // the two ends keep their temperatures
} Checkpoint;

static void relax(double* rod, int first, int count) {
  double left = rod[first - 1];
  for (int i = first; i < first + count; ++i) {
    const double old = rod[i];
    rod[i] = (left + 2 * old + rod[i + 1]) / 4;
    left = old;
  }
}

// The last rank dies first, then its replacement, and then rank 0.
static void perhaps_die(const Checkpoint* from, int step, int rank) {
  const int victim = from->repairs < 2 ? from->ranks - 1 : 0;
  if (from->repairs < 3 && step == 70 + 110 * from->repairs && rank == victim) raise(SIGKILL);
}

// Works its way to the next checkpoint. Returns 0 if a call fails.
static int advance(MPI_Comm comm, Checkpoint* state) {
  int rank;
  MPI_Comm_rank(comm, &rank);
  const int count = CELLS / state->ranks;
  const int first = 1 + rank * count;
  const int left = rank > 0 ? rank - 1 : MPI_PROC_NULL;
  const int right = rank + 1 < state->ranks ? rank + 1 : MPI_PROC_NULL;
  double* rod = state->rod;
  for (int done = 0; done < STEPS_PER_CHECKPOINT; ++done) {
    perhaps_die(state, state->step++, rank);
    if (MPI_Sendrecv(&rod[first], 1, MPI_DOUBLE, left, 0, &rod[first + count], 1, MPI_DOUBLE, right,
                     0, comm, MPI_STATUS_IGNORE) != MPI_SUCCESS ||
        MPI_Sendrecv(&rod[first + count - 1], 1, MPI_DOUBLE, right, 0, &rod[first - 1], 1,
                     MPI_DOUBLE, left, 0, comm, MPI_STATUS_IGNORE) != MPI_SUCCESS) {
      return 0;
    }
    relax(rod, first, count);
  }
  return MPI_Allgather(MPI_IN_PLACE, 0, MPI_DOUBLE, &rod[1], count, MPI_DOUBLE, comm) ==
         MPI_SUCCESS;
}

// Survivors and replacements become one communicator, and all get the checkpoint.
static MPI_Comm unite(MPI_Comm others, int is_replacement, Checkpoint* checkpoint) {
  MPI_Comm all;
  MPI_Intercomm_merge(others, is_replacement, &all);
  MPI_Comm_free(&others);
  MPI_Bcast(checkpoint, sizeof *checkpoint, MPI_BYTE, 0, all);
  return all;
}

// Another death in the middle of this ends the job.
static MPI_Comm repair(MPI_Comm broken, const char* program, Checkpoint* checkpoint) {
  MPI_Comm survivors;
  MPIX_Comm_shrink(broken, &survivors);
  MPI_Comm_free(&broken);
  MPI_Comm_set_errhandler(survivors, MPI_ERRORS_ARE_FATAL);
  int left;
  MPI_Comm_size(survivors, &left);
  MPI_Comm replacements;
  MPI_Comm_spawn(program, MPI_ARGV_NULL, checkpoint->ranks - left, MPI_INFO_NULL, 0, survivors,
                 &replacements, MPI_ERRCODES_IGNORE);
  MPI_Comm_free(&survivors);
  ++checkpoint->repairs;
  return unite(replacements, 0, checkpoint);
}

static void heat_the_rod(double* rod) {
  for (int i = 0; i < CELLS + 2; ++i) rod[i] = i % 100;
}

static int is_right(const Checkpoint* result) {
  double rod[CELLS + 2];
  heat_the_rod(rod);
  for (int step = 0; step < STEPS; ++step) relax(rod, 1, CELLS);
  for (int i = 0; i < CELLS + 2; ++i) {
    if (rod[i] != result->rod[i]) return 0;
  }
  return 1;
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  Checkpoint checkpoint = {0};
  MPI_Comm comm;
  MPI_Comm_get_parent(&comm);
  if (comm != MPI_COMM_NULL) {
    comm = unite(comm, 1, &checkpoint);
  } else {
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Comm_size(comm, &checkpoint.ranks);
    heat_the_rod(checkpoint.rod);
    if (checkpoint.ranks < 2 || CELLS % checkpoint.ranks != 0) {
      fprintf(stderr, "it takes several ranks, whose number divides %d\n", CELLS);
      MPI_Abort(comm, 1);
    }
  }

  while (checkpoint.step < STEPS) {
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    Checkpoint next = checkpoint;
    int good = advance(comm, &next);
    if (!good) MPIX_Comm_revoke(comm);  // others may be waiting for this rank
    if (MPIX_Comm_agree(comm, &good) == MPI_SUCCESS && good) {
      checkpoint = next;
    } else {
      comm = repair(comm, argv[0], &checkpoint);
    }
  }

  int rank;
  MPI_Comm_rank(comm, &rank);
  const int right = is_right(&checkpoint);
  if (rank == 0) {
    printf("after %d repairs, the rod is %s\n", checkpoint.repairs,
           right ? "the same as on one rank" : "wrong");
  }
  MPI_Comm_free(&comm);
  MPI_Finalize();
  return right ? EXIT_SUCCESS : EXIT_FAILURE;
}
