/* Programs that lose ranks and go on. The first argument names one; see test_survival.py. */
#include <mpi-ext.h>
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define EXPECT(holds)                                           \
  do {                                                          \
    if (!(holds)) {                                             \
      printf("rank %d, line %d: %s\n", rank, __LINE__, #holds); \
      MPI_Abort(MPI_COMM_WORLD, 9);                             \
    }                                                           \
  } while (0)

static int rank;
static int size;
static unsigned seed;

static void die_if(int holds) {
  if (holds) raise(SIGKILL);
}

static int size_of(MPI_Comm comm) {
  int count = 0;
  MPI_Comm_size(comm, &count);
  return count;
}

/* The ranks of MPI_COMM_WORLD in a group, a bit for each. It frees the group. */
static int bits_of(MPI_Group group) {
  MPI_Group world;
  int count = 0;
  int bits = 0;
  MPI_Comm_group(MPI_COMM_WORLD, &world);
  MPI_Group_size(group, &count);
  for (int member = 0; member < count; ++member) {
    int translated = 0;
    MPI_Group_translate_ranks(group, 1, &member, world, &translated);
    bits |= 1 << translated;
  }
  MPI_Group_free(&world);
  MPI_Group_free(&group);
  return bits;
}

static int failed_in(MPI_Comm comm) {
  MPI_Group group;
  MPIX_Comm_get_failed(comm, &group);
  return bits_of(group);
}

static int members_of(MPI_Comm comm) {
  MPI_Group group;
  MPI_Comm_group(comm, &group);
  return bits_of(group);
}

static void agree_and_shrink(void) {
  MPI_Comm rest;
  MPI_Group group;
  int flag = ~(1 << rank);
  int acknowledged = -1;
  die_if(rank == 0);
  EXPECT(MPIX_Comm_agree(MPI_COMM_WORLD, &flag) == MPIX_ERR_PROC_FAILED && flag == ~14);
  EXPECT(failed_in(MPI_COMM_WORLD) == 1);
  MPIX_Comm_ack_failed(MPI_COMM_WORLD, 0, &acknowledged);
  EXPECT(acknowledged == 0);

  /* The error is the same for all, though only one has yet to acknowledge. */
  if (rank != 2) MPIX_Comm_failure_ack(MPI_COMM_WORLD);
  MPIX_Comm_failure_get_acked(MPI_COMM_WORLD, &group);
  EXPECT(bits_of(group) == (rank != 2));
  EXPECT(MPIX_Comm_agree(MPI_COMM_WORLD, &flag) == MPIX_ERR_PROC_FAILED);
  MPIX_Comm_ack_failed(MPI_COMM_WORLD, size, &acknowledged);
  EXPECT(acknowledged == 1 && MPIX_Comm_agree(MPI_COMM_WORLD, &flag) == MPI_SUCCESS);

  EXPECT(MPI_Barrier(MPI_COMM_WORLD) == MPIX_ERR_PROC_FAILED);
  EXPECT(MPI_Comm_accept("", MPI_INFO_NULL, 0, MPI_COMM_WORLD, &rest) == MPIX_ERR_PROC_FAILED);
  EXPECT(MPI_Ssend(&flag, 1, MPI_INT, 0, 0, MPI_COMM_WORLD) == MPIX_ERR_PROC_FAILED);
  EXPECT(MPI_Iprobe(0, 0, MPI_COMM_WORLD, &flag, MPI_STATUS_IGNORE) == MPIX_ERR_PROC_FAILED);
  EXPECT(MPIX_Comm_shrink(MPI_COMM_WORLD, &rest) == MPI_SUCCESS && members_of(rest) == 14);
  EXPECT(MPI_Allreduce(&rank, &flag, 1, MPI_INT, MPI_SUM, rest) == MPI_SUCCESS && flag == 6);
  MPI_Comm_free(&rest);
}

/* Rank 0 has never talked to the rank that dies. */
static void receive_from_any(void) {
  int value = 7;
  if (rank == 0) {
    MPI_Request request;
    MPI_Status status;
    int flag = 1;
    int index = -1;
    MPI_Irecv(&value, 1, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &request);
    EXPECT(MPI_Wait(&request, &status) == MPIX_ERR_PROC_FAILED_PENDING);
    EXPECT(MPI_Test(&request, &flag, &status) == MPIX_ERR_PROC_FAILED_PENDING && !flag);
    EXPECT(MPI_Waitany(1, &request, &index, &status) == MPIX_ERR_PROC_FAILED_PENDING && index == 0);
    EXPECT(MPI_Waitall(1, &request, &status) == MPI_ERR_IN_STATUS);
    EXPECT(status.MPI_ERROR == MPIX_ERR_PROC_FAILED_PENDING);
    EXPECT(MPI_Testall(1, &request, &flag, &status) == MPI_ERR_IN_STATUS && !flag);
    EXPECT(MPI_Probe(MPI_ANY_SOURCE, 1, MPI_COMM_WORLD, &status) == MPIX_ERR_PROC_FAILED);
    EXPECT(MPI_Recv(NULL, 0, MPI_INT, MPI_ANY_SOURCE, 1, MPI_COMM_WORLD, &status) ==
           MPIX_ERR_PROC_FAILED);
    MPIX_Comm_ack_failed(MPI_COMM_WORLD, size, &flag);
    MPI_Send(NULL, 0, MPI_INT, 1, 0, MPI_COMM_WORLD);
    EXPECT(MPI_Wait(&request, &status) == MPI_SUCCESS && status.MPI_SOURCE == 1 && value == 8);
  } else if (rank == 1) {
    MPI_Recv(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    value = 8;
    MPI_Send(&value, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
  }
  die_if(rank == 3);
}

static void between_two_groups(void) {
  MPI_Comm half;
  MPI_Comm inter;
  MPI_Comm rest;
  int flag = ~(1 << rank);
  int sum = 0;
  MPI_Comm_split(MPI_COMM_WORLD, rank % 2, 0, &half);
  MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, 1 - rank % 2, 0, &inter);
  MPIX_Comm_agree(MPI_COMM_WORLD, &(int){1}); /* nobody dies before all have made it */
  die_if(rank == 1);
  EXPECT(MPIX_Comm_agree(inter, &flag) == MPIX_ERR_PROC_FAILED && flag == (rank % 2 ? ~5 : ~8));
  EXPECT(MPIX_Comm_shrink(inter, &rest) == MPI_SUCCESS && members_of(rest) == (rank % 2 ? 8 : 5));
  EXPECT(MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, rest) == MPI_SUCCESS);
  EXPECT(sum == (rank % 2 ? 2 : 3));
  MPI_Comm_free(&rest);
  MPI_Comm_free(&inter);
  MPI_Comm_free(&half);
}

/* Odd ranks die at moments that a timer picks, so also inside the calls that recover. Whatever the
 * moments are, each step that all agree to have succeeded has the right result. */
static void die_at_any_moment(void) {
  enum { kCount = 20000 };
  static int values[kCount];
  static int sums[kCount];
  MPI_Comm comm;
  MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  srand(seed * 100 + (unsigned)rank);
  if (rank % 2 == 1) ualarm(1 + (unsigned)rand() % 40000, 0);
  for (int index = 0; index < kCount; ++index) values[index] = 1 << rank;
  for (int step = 0; size_of(comm) > size - size / 2; ++step) {
    const int count = step % 3 == 0 ? kCount : 1;
    int good = MPI_Allreduce(values, sums, count, MPI_INT, MPI_SUM, comm) == MPI_SUCCESS;
    if (good) EXPECT(sums[0] == members_of(comm) && sums[count - 1] == sums[0]);
    if (!good) MPIX_Comm_revoke(comm);
    if (MPIX_Comm_agree(comm, &good) == MPI_SUCCESS && good) continue;
    MPI_Comm rest;
    EXPECT(MPIX_Comm_shrink(comm, &rest) == MPI_SUCCESS && size_of(rest) < size_of(comm));
    MPI_Comm_free(&comm);
    comm = rest;
  }
  EXPECT(members_of(comm) == (0x55 & ((1 << size) - 1)));
  MPI_Comm_free(&comm);
}

/* Rank 1 dies with a lock and in the middle of each kind of epoch. The others free the windows. */
static void free_windows(void) {
  enum { LOCKED, FENCED, POSTED, KINDS };
  MPI_Win wins[KINDS];
  int* numbers[KINDS];
  MPI_Group world;
  MPI_Comm_group(MPI_COMM_WORLD, &world);
  for (int kind = 0; kind < KINDS; ++kind) {
    MPI_Win_allocate(sizeof(int), 1, MPI_INFO_NULL, MPI_COMM_WORLD, &numbers[kind], &wins[kind]);
    MPI_Win_set_errhandler(wins[kind], MPI_ERRORS_RETURN);
  }
  MPI_Win_fence(0, wins[FENCED]);
  MPI_Put(&rank, 1, MPI_INT, (rank + 1) % size, 0, 1, MPI_INT, wins[FENCED]);
  MPI_Win_post(world, 0, wins[POSTED]);
  if (rank == 1) MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, wins[LOCKED]);
  int flag = 1;
  MPIX_Comm_agree(MPI_COMM_WORLD, &flag);
  die_if(rank == 1);
  MPI_Win_start(world, 0, wins[POSTED]);
  MPI_Win_complete(wins[POSTED]);
  EXPECT(MPI_Win_wait(wins[POSTED]) != MPI_SUCCESS);
  EXPECT(MPI_Win_fence(0, wins[FENCED]) != MPI_SUCCESS);
  /* Rank 0 may be in MPI_Win_free by now, and must still serve this. */
  if (rank != 0) {
    EXPECT(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, wins[LOCKED]) == MPI_SUCCESS);
    MPI_Put(&rank, 1, MPI_INT, 0, 0, 1, MPI_INT, wins[LOCKED]);
    EXPECT(MPI_Win_unlock(0, wins[LOCKED]) == MPI_SUCCESS);
  }
  for (int kind = 0; kind < KINDS; ++kind) {
    EXPECT(MPI_Win_free(&wins[kind]) == MPI_SUCCESS && wins[kind] == MPI_WIN_NULL);
  }
  MPI_Group_free(&world);
}

static void exit_early(void) {
  if (rank == 1) exit(3);
}

static void all_die(void) { die_if(1); }

static void fatal_handler(void) {
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
  die_if(rank == 1);
  MPI_Barrier(MPI_COMM_WORLD);
}

int main(int argc, char** argv) {
  int* tolerant = NULL;
  int found = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  MPI_Comm_get_attr(MPI_COMM_WORLD, MPIX_FT, &tolerant, &found);
  EXPECT(found && *tolerant == (getenv("MINIMPI_FAULT_TOLERANT") != NULL));
  seed = argc > 2 ? (unsigned)atoi(argv[2]) : 0;
#define RUN(name) \
  if (strcmp(argv[1], #name) == 0) name()
  RUN(agree_and_shrink);
  RUN(receive_from_any);
  RUN(between_two_groups);
  RUN(die_at_any_moment);
  RUN(free_windows);
  RUN(exit_early);
  RUN(all_die);
  RUN(fatal_handler);
  EXPECT(MPI_Finalize() == MPI_SUCCESS);
  puts("finished");
  return 0;
}
