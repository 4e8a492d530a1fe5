// Patterns of communication in which it is known who can wait for whom. argv[1] chooses one, and
// the ranks in the other arguments come late to it, each later than the one before.
#include <mpi.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD
#define IGNORE MPI_STATUS_IGNORE

enum { kLong = 1 << 19 };

static int rank;
static int size;
static int delay;  // in microseconds
static int data[kLong];

static void arrive(void) {
  MPI_Barrier(WORLD);
  usleep(delay);
}

static void bcast(void) {
  arrive();
  MPI_Bcast(data, 1, MPI_INT, 0, WORLD);
}

static void reduce(void) {
  arrive();
  MPI_Reduce(data, data + 64, 64, MPI_INT, MPI_SUM, 0, WORLD);
}

static void allreduce(void) {
  arrive();
  MPI_Allreduce(MPI_IN_PLACE, data, 64, MPI_INT, MPI_SUM, WORLD);
}

static void iallreduce(void) {
  MPI_Request request;
  arrive();
  MPI_Iallreduce(MPI_IN_PLACE, data, 1, MPI_INT, MPI_SUM, WORLD, &request);
  MPI_Wait(&request, IGNORE);
}

static void persistent(void) {
  MPI_Request request;
  MPI_Barrier_init(WORLD, MPI_INFO_NULL, &request);
  for (int start = 0; start < 2; ++start) {
    usleep(delay);
    MPI_Start(&request);
    MPI_Wait(&request, IGNORE);
  }
  MPI_Request_free(&request);
}

static void neighbours(void) {
  const int periodic = 1;
  MPI_Comm ring;
  MPI_Cart_create(WORLD, 1, &size, &periodic, 0, &ring);
  arrive();
  MPI_Neighbor_alltoall(data, 1, MPI_INT, data + 2, 1, MPI_INT, ring);
}

static void halves(void) {
  MPI_Comm half;
  MPI_Comm_split(WORLD, rank % 2, 0, &half);
  arrive();
  MPI_Allreduce(MPI_IN_PLACE, data, 1, MPI_INT, MPI_SUM, half);
}

// Rank 0 waits for rank 1. Meanwhile it reads a message from rank 2, which it does not need yet.
static void bystander(void) {
  arrive();
  if (rank != 0) MPI_Send(data, 3, MPI_INT, 0, 7, WORLD);
  for (int source = 1; source < size && rank == 0; ++source) {
    MPI_Recv(data, 5, MPI_INT, source, MPI_ANY_TAG, WORLD, IGNORE);
  }
}

// Each rank passes a long message to the next.
static void chain(void) {
  arrive();
  if (rank > 0) MPI_Recv(data, kLong, MPI_INT, rank - 1, 0, WORLD, IGNORE);
  if (rank < size - 1) MPI_Send(data, kLong, MPI_INT, rank + 1, 0, WORLD);
}

// The sender computes, so after a rendezvous its helper thread sends the data.
static void overlap(void) {
  MPI_Request request;
  arrive();
  if (rank == 0) {
    MPI_Isend(data, 1024, MPI_INT, 1, 0, WORLD, &request);
    usleep(delay);
    MPI_Wait(&request, IGNORE);
  } else {
    MPI_Recv(data, 1024, MPI_INT, 0, 0, WORLD, IGNORE);
  }
}

static void self_then_bcast(void) {
  MPI_Sendrecv_replace(data, 1, MPI_INT, rank, 0, rank, 0, WORLD, IGNORE);
  bcast();
}

// On two ranks, each of these calls is given 40 bytes in all.
static void sizes(void) {
  const int counts[] = {3, 7};
  const int starts[] = {0, 3};
  MPI_Allgather(MPI_IN_PLACE, 0, MPI_INT, data, 5, MPI_INT, WORLD);
  MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_INT, data, counts, starts, MPI_INT, WORLD);
  MPI_Scatter(data, 5, MPI_INT, rank == 0 ? MPI_IN_PLACE : data, 5, MPI_INT, 0, WORLD);
  MPI_Request request;
  MPI_Bcast_init(data, 5, MPI_INT, 0, WORLD, MPI_INFO_NULL, &request);
  MPI_Start(&request);
  MPI_Wait(&request, IGNORE);
  MPI_Request_free(&request);
  MPI_Win win;
  MPI_Win_create(data, 20, 1, MPI_INFO_NULL, WORLD, &win);
  MPI_Win_fence(0, win);
  MPI_Get(data + 5, 5, MPI_INT, 0, 0, 5, MPI_INT, win);
  MPI_Win_fence(0, win);
  MPI_Win_free(&win);
  MPI_File file;
  MPI_File_open(WORLD, "sizes", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
  MPI_File_write_ordered(file, data, 5, MPI_INT, IGNORE);
  MPI_File_close(&file);
}

static void* receive_from_own_rank(void* unused) {
  MPI_Recv(data + 1, 1, MPI_INT, rank, 1, WORLD, IGNORE);
  return unused;
}

static void threads(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, receive_from_own_rank, NULL);
  MPI_Ssend(data, 1, MPI_INT, rank, 1, WORLD);
  pthread_join(thread, NULL);
}

static const struct {
  const char* name;
  void (*run)(void);
} patterns[] = {
    {"bcast", bcast},           {"reduce", reduce},         {"allreduce", allreduce},
    {"iallreduce", iallreduce}, {"persistent", persistent}, {"neighbours", neighbours},
    {"halves", halves},         {"bystander", bystander},   {"chain", chain},
    {"threads", threads},       {"overlap", overlap},       {"self", self_then_bcast},
    {"sizes", sizes},
};

int main(int argc, char** argv) {
  int provided = 0;
  const int level = strstr(argv[1], "thread") ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE;
  MPI_Init_thread(&argc, &argv, level, &provided);
  MPI_Comm_rank(WORLD, &rank);
  MPI_Comm_size(WORLD, &size);
  for (int late = 2; late < argc; ++late) {
    if (strtol(argv[late], NULL, 10) == rank) delay = 60000 * (late - 1);
  }
  // The first collective in shared memory sets that up, for which all ranks wait.
  MPI_Barrier(WORLD);
  for (size_t i = 0; i < sizeof patterns / sizeof patterns[0]; ++i) {
    if (strcmp(patterns[i].name, argv[1]) != 0) continue;
    patterns[i].run();
    return MPI_Finalize();
  }
  return 2;
}
