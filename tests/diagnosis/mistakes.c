// MPI programs that go wrong, and right ones that look as if they might. argv[1] chooses one.
#include <mpi.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD
#define IGNORE MPI_STATUS_IGNORE

static int rank;
static int size;
static int amount;  // argv[2]
static int data[1000000];
static int more[1000];

static void ring(void) {
  MPI_Recv(data, 1, MPI_INT, (rank + 1) % size, 7, WORLD, IGNORE);  // the line that is reported
}

static void wrong_tag(void) {
  MPI_Send(data, 1, MPI_INT, 1 - rank, 8, WORLD);
  MPI_Recv(data, 1, MPI_INT, 1 - rank, 7, WORLD, IGNORE);
}

static void wrong_communicator(void) {
  MPI_Comm halo;
  MPI_Comm_dup(WORLD, &halo);
  MPI_Comm_set_name(halo, "halo");
  MPI_Send(data, 1, MPI_INT, 1 - rank, 7, halo);
  MPI_Probe(1 - rank, 7, WORLD, IGNORE);
}

static void wait_for_anyone(void) {
  MPI_Request requests[2];
  if (rank != 0) return;
  MPI_Irecv(data, 1, MPI_INT, MPI_ANY_SOURCE, 1, WORLD, &requests[0]);
  MPI_Irecv(more, 1, MPI_INT, MPI_ANY_SOURCE, 2, WORLD, &requests[1]);
  MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
}

static void send_first(void) {
  MPI_Send(data, amount, MPI_INT, 1 - rank, 3, WORLD);
  MPI_Recv(data, amount, MPI_INT, 1 - rank, 3, WORLD, IGNORE);
}

static void unready_partition(void) {
  MPI_Request request;
  if (rank == 0) MPI_Psend_init(data, 2, 1, MPI_INT, 1, 3, WORLD, MPI_INFO_NULL, &request);
  if (rank == 1) MPI_Precv_init(data, 2, 1, MPI_INT, 0, 3, WORLD, MPI_INFO_NULL, &request);
  MPI_Start(&request);
  if (rank == 0) MPI_Pready(0, request);
  MPI_Wait(&request, IGNORE);
}

static void bcast_or_recv(void) {
  if (rank == 1) MPI_Recv(data, 1, MPI_INT, 0, 0, WORLD, IGNORE);
  if (rank != 1) MPI_Bcast(data, 1, MPI_INT, 1, WORLD);
}

static void bcast_or_barrier(void) {
  if (rank == 1) MPI_Barrier(WORLD);
  if (rank != 1) MPI_Bcast(data, 1, MPI_INT, 0, WORLD);
}

static void own_root(void) { MPI_Bcast(data, 1, MPI_INT, rank, WORLD); }

static void own_root_then_free(void) {
  MPI_Comm copy;
  MPI_Comm_dup(WORLD, &copy);
  MPI_Bcast(data, 0, MPI_INT, rank, copy);
  MPI_Comm_free(&copy);
}

static void odd_count(void) {
  MPI_Barrier(WORLD);
  MPI_Allreduce(data, more, rank == 1 ? 20 : 10, MPI_INT, MPI_SUM, WORLD);
}

static void odd_op(void) {
  MPI_Request request;
  MPI_Iallreduce(data, more, 1, MPI_INT, rank == 1 ? MPI_MAX : MPI_SUM, WORLD, &request);
  MPI_Wait(&request, IGNORE);
}

static void odd_gathered_type(void) {
  MPI_Gather(data, 2, rank == 1 ? MPI_FLOAT : MPI_INT, more, 2, MPI_INT, 0, WORLD);
}

static void odd_received_type(void) {
  if (rank == 0) MPI_Send(data, 3, MPI_INT, 1, 5, WORLD);
  if (rank == 1) MPI_Recv(data, 9, MPI_FLOAT, 0, 5, WORLD, IGNORE);
}

static void buffer_changed(void) {
  MPI_Request request;
  if (rank == 1) MPI_Recv(data, 1, MPI_INT, 0, 5, WORLD, IGNORE);
  if (rank != 0) return;
  MPI_Isend(data, 1, MPI_INT, 1, 5, WORLD, &request);
  ++data[0];
  MPI_Wait(&request, IGNORE);
}

static void leftovers(void) {
  MPI_Request request;
  if (rank == 0) MPI_Isend(data, 1, MPI_INT, 1, 5, WORLD, &request);
  MPI_Barrier(WORLD);  // NOLINT(clang-analyzer-optin.mpi.MPI-Checker)
}

static void slow_peers(void) {
  MPI_Request request;
  int done = 0;
  if (rank == 0) MPI_Recv(data, 1, MPI_INT, 2, 4, WORLD, IGNORE);
  if (rank == 1) MPI_Irecv(data, 1, MPI_INT, 2, 4, WORLD, &request);
  while (rank == 1 && !done) MPI_Test(&request, &done, IGNORE);
  if (rank == 2) sleep(60);
}

static void* receive_in_vain(void* unused) {
  MPI_Recv(more, 1, MPI_INT, 1 - rank, 2, WORLD, IGNORE);
  return unused;
}

static void all_threads_wait(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, receive_in_vain, NULL);
  MPI_Recv(data, 1, MPI_INT, 1 - rank, 1, WORLD, IGNORE);
}

// The rest are correct.

static void sleeper(void) {
  if (rank == 0) usleep(1500000);
  MPI_Barrier(WORLD);
}

// Rank 1 is stopped inside a receive, and only then is its message sent.
static void stopped(void) {
  int process = getpid();
  MPI_Bcast(&process, 1, MPI_INT, 1, WORLD);
  if (rank == 0) {
    usleep(700000);
    kill(process, SIGSTOP);
    if (fork() == 0) {
      usleep(1500000);
      _exit(kill(process, SIGCONT));
    }
    MPI_Ssend(data, 1, MPI_INT, 1, 0, WORLD);
  } else {
    MPI_Recv(data, 1, MPI_INT, 0, 0, WORLD, IGNORE);
  }
}

static void* send_late(void* unused) {
  usleep(1500000);
  MPI_Send(more, 1, MPI_INT, 1 - rank, 1, WORLD);
  return unused;
}

static void late_thread(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, send_late, NULL);
  MPI_Recv(data, 1, MPI_INT, 1 - rank, 1, WORLD, IGNORE);
  pthread_join(thread, NULL);
}

// Types that differ, with signatures that agree.
static void like_signatures(void) {
  const int lengths[2] = {1, 1};
  const MPI_Aint places[2] = {0, 8};
  const MPI_Datatype parts[2] = {MPI_INT, MPI_DOUBLE};
  MPI_Datatype ints;
  MPI_Datatype mixed;
  MPI_Datatype two_mixed;
  MPI_Type_contiguous(10, MPI_INT, &ints);
  MPI_Type_create_struct(2, lengths, places, parts, &mixed);
  MPI_Type_contiguous(2, mixed, &two_mixed);
  MPI_Type_commit(&ints);
  MPI_Type_commit(&mixed);
  MPI_Type_commit(&two_mixed);
  MPI_Bcast(data, rank == 0 ? 1 : 10, rank == 0 ? ints : MPI_INT, 0, WORLD);
  MPI_Allgather(data, 10, MPI_INT, more, 1, ints, WORLD);
  MPI_Sendrecv(data, 3, mixed, (rank + 1) % size, 0, more, 5, two_mixed, MPI_ANY_SOURCE, 0, WORLD,
               IGNORE);
  MPI_Type_free(&ints);
  MPI_Type_free(&mixed);
  MPI_Type_free(&two_mixed);
}

static const struct {
  const char* name;
  void (*run)(void);
} programs[] = {
    {"ring", ring},
    {"wrong_tag", wrong_tag},
    {"wrong_communicator", wrong_communicator},
    {"wait_for_anyone", wait_for_anyone},
    {"send_first", send_first},
    {"unready_partition", unready_partition},
    {"bcast_or_recv", bcast_or_recv},
    {"bcast_or_barrier", bcast_or_barrier},
    {"own_root", own_root},
    {"own_root_then_free", own_root_then_free},
    {"odd_count", odd_count},
    {"odd_op", odd_op},
    {"odd_gathered_type", odd_gathered_type},
    {"odd_received_type", odd_received_type},
    {"buffer_changed", buffer_changed},
    {"leftovers", leftovers},
    {"slow_peers", slow_peers},
    {"all_threads_wait", all_threads_wait},
    {"sleeper", sleeper},
    {"stopped", stopped},
    {"late_thread", late_thread},
    {"like_signatures", like_signatures},
};

int main(int argc, char** argv) {
  int provided = 0;
  const int level = strstr(argv[1], "thread") ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE;
  MPI_Init_thread(&argc, &argv, level, &provided);
  MPI_Comm_rank(WORLD, &rank);
  MPI_Comm_size(WORLD, &size);
  amount = argc > 2 ? (int)strtol(argv[2], NULL, 10) : 1;
  for (size_t i = 0; i < sizeof programs / sizeof programs[0]; ++i) {
    if (strcmp(programs[i].name, argv[1]) != 0) continue;
    programs[i].run();
    return MPI_Finalize();
  }
  return 2;
}
