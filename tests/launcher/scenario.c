// An MPI program that behaves, or misbehaves, as its arguments say: scenario NAME [ARGUMENT]...
#define _GNU_SOURCE
#include <dirent.h>
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static int rank;
static int size;

static void expect(int holds, const char* what) {
  if (holds) return;
  fprintf(stderr, "rank %d: wrong %s\n", rank, what);
  MPI_Abort(MPI_COMM_WORLD, 99);
}

static void sum_ranks(void) {
  int sum = 0;
  MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  expect(sum == size * (size - 1) / 2, "sum");
}

// Every rank sends `count` numbers to every rank.
static void exchange(int count) {
  int* out = malloc(sizeof(int) * count * size);
  int* in = malloc(sizeof(int) * count * size);
  for (int i = 0; i < count * size; ++i) out[i] = i * size + rank;
  MPI_Alltoall(out, count, MPI_INT, in, count, MPI_INT, MPI_COMM_WORLD);
  for (int i = 0; i < count * size; ++i) {
    expect(in[i] == (rank * count + i % count) * size + i / count, "data");
  }
  free(in);
  free(out);
}

static void announce(void) {
  exchange(1);
  printf("ready %d %d\n", rank, (int)getpid());
  fflush(stdout);
}

static void wait_for(int peer) {
  MPI_Recv(NULL, 0, MPI_INT, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void await_file(const char* path) {
  while (access(path, F_OK) != 0) usleep(5000);
}

static int count_sockets(void) {
  DIR* folder = opendir("/proc/self/fd");
  int count = 0;
  for (struct dirent* entry; (entry = readdir(folder)) != NULL;) {
    char target[16] = "";
    if (readlinkat(dirfd(folder), entry->d_name, target, sizeof target - 1) < 0) continue;
    count += strncmp(target, "socket:", 7) == 0;
  }
  closedir(folder);
  return count;
}

// The last rank leaves in the given way, while the others wait for it.
static void leave(const char* how, int number) {
  exchange(1);
  if (rank != size - 1) return wait_for(size - 1);
  if (strcmp(how, "exit") == 0) _exit(number);
  if (strcmp(how, "abort") == 0) MPI_Abort(MPI_COMM_WORLD, number);
  if (strcmp(how, "signal") == 0) {
    signal(number, SIG_DFL);
    raise(number);
  }
}

static void fork_with_send_pending(void) {
  enum { kCount = 1 << 18 };
  static int data[kCount];
  MPI_Request request;
  if (rank == 0) {
    for (int i = 0; i < kCount; ++i) data[i] = i;
    MPI_Isend(data, kCount, MPI_INT, 1, 0, MPI_COMM_WORLD, &request);
    expect(system("true") == 0, "status from system()");
    if (fork() == 0) exit(0);
    wait(NULL);
    if (fork() == 0) {
      setsid();
      sleep(600);
      _exit(0);
    }
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  } else {
    MPI_Recv(data, kCount, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    for (int i = 0; i < kCount; ++i) expect(data[i] == i, "data");
  }
}

static void play(const char* name, char** arguments) {
  if (strcmp(name, "hello") == 0) {
    sum_ranks();
    printf("rank %d of %d\n", rank, size);
  } else if (strcmp(name, "exchange") == 0) {
    exchange(atoi(arguments[0]));
    MPI_Comm host;
    int neighbours = 0;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
    MPI_Comm_size(host, &neighbours);
    MPI_Comm_free(&host);
    printf("rank %d shares memory among %d\n", rank, neighbours);
  } else if (strcmp(name, "hold") == 0) {  // rank 0 stays outside MPI until a file exists
    announce();
    if (rank == 0) await_file(arguments[0]);
    MPI_Barrier(MPI_COMM_WORLD);
    exchange(1000);
  } else if (strcmp(name, "late") == 0) {  // the same, with no contact between ranks before
    printf("ready %d %d\n", rank, (int)getpid());
    fflush(stdout);
    await_file(arguments[0]);
    exchange(1000);
  } else if (strcmp(name, "workers") == 0) {  // all call rank 0, which waits for any of them
    if (rank != 0) MPI_Send(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD);
    for (int left = size - 1; rank == 0 && left > 0; --left) wait_for(MPI_ANY_SOURCE);
    MPI_Barrier(MPI_COMM_WORLD);
  } else if (strcmp(name, "churn") == 0) {
    for (int round = atoi(arguments[0]); round > 0; --round) exchange(round % 4 == 0 ? 50000 : 1);
  } else if (strcmp(name, "leave") == 0) {
    leave(arguments[0], atoi(arguments[1]));
  } else if (strcmp(name, "last-words") == 0) {
    if (rank != 0) return wait_for(0);
    for (int line = 0; line < 100000; ++line) printf("line %d\n", line);
    printf("tail");
    MPI_Abort(MPI_COMM_WORLD, 42);
  } else if (strcmp(name, "crash") == 0) {
    puts("after MPI_Init");
    raise(SIGKILL);
  } else if (strcmp(name, "named") == 0) {  // deadlocks on a communicator of the given name
    MPI_Comm comm;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Comm_set_name(comm, arguments[0]);
    MPI_Recv(NULL, 0, MPI_INT, MPI_ANY_SOURCE, 0, comm, MPI_STATUS_IGNORE);
  } else if (strcmp(name, "system") == 0) {
    if (rank == 0) expect(system(arguments[0]) == 0, "status from system()");
    sum_ranks();
  } else if (strcmp(name, "fork") == 0) {
    fork_with_send_pending();
  } else if (strcmp(name, "sockets") == 0) {
    sum_ranks();
    printf("%d\n", count_sockets());
    sum_ranks();
  } else {
    expect(0, "scenario");
  }
}

int main(int argc, char** argv) {
  if (getenv("FULLY_BUFFERED") != NULL) setvbuf(stdout, NULL, _IOFBF, 0);
  if (strcmp(argv[1], "crash") == 0) puts("before MPI_Init");
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  play(argv[1], argv + 2);
  return MPI_Finalize();
}
