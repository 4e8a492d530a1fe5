// timed PATTERN BYTES REPEATS...: for each such triple, prints how many microseconds one repeat of
// the pattern takes on the slowest rank.

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static int rank;
static int size;
static char* out;
static char* in;
static MPI_Win window;

// Between the first rank and the last.
static void pingpong(int bytes) {
  const int peer = size - 1 - rank;
  if (rank != 0 && peer != 0) return;
  if (rank == 0) MPI_Send(out, bytes, MPI_BYTE, peer, 0, MPI_COMM_WORLD);
  MPI_Recv(in, bytes, MPI_BYTE, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  if (rank != 0) MPI_Send(out, bytes, MPI_BYTE, peer, 0, MPI_COMM_WORLD);
}

static void start_halo(int bytes, MPI_Request requests[4]) {
  const int left = (rank + size - 1) % size;
  const int right = (rank + 1) % size;
  MPI_Irecv(in, bytes, MPI_BYTE, left, 0, MPI_COMM_WORLD, &requests[0]);
  MPI_Irecv(in + bytes, bytes, MPI_BYTE, right, 1, MPI_COMM_WORLD, &requests[1]);
  MPI_Isend(out, bytes, MPI_BYTE, right, 0, MPI_COMM_WORLD, &requests[2]);
  MPI_Isend(out, bytes, MPI_BYTE, left, 1, MPI_COMM_WORLD, &requests[3]);
}

static void halo(int bytes) {
  MPI_Request requests[4];
  start_halo(bytes, requests);
  MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
}

static void polled_halo(int bytes) {
  MPI_Request requests[4];
  start_halo(bytes, requests);
  for (int done = 0; !done;) MPI_Testall(4, requests, &done, MPI_STATUSES_IGNORE);
}

// Works for 3 ms meanwhile.
static void overlapped_halo(int bytes) {
  MPI_Request requests[4];
  start_halo(bytes, requests);
  for (const double start = MPI_Wtime(); MPI_Wtime() - start < 3e-3;) {
  }
  MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
}

static void allreduce(int bytes) {
  MPI_Allreduce(out, in, bytes / 8, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

// The receiver's port is what limits it.
static void fan_in(int bytes) {
  if (rank != 0) MPI_Send(out, bytes, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
  for (int left = size - 1; rank == 0 && left != 0; --left) {
    MPI_Recv(in, bytes, MPI_BYTE, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
}

static void get(int bytes) {
  if (rank != 0) return;
  MPI_Get(in, bytes, MPI_BYTE, size - 1, 0, bytes, MPI_BYTE, window);
  MPI_Win_flush(size - 1, window);
}

static double cpu_microseconds(void) {
  struct timespec time;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return 1e6 * (double)time.tv_sec + 1e-3 * (double)time.tv_nsec;
}

static void compute(int microseconds) {
  for (const double start = cpu_microseconds(); cpu_microseconds() - start < microseconds;) {
  }
}

static void nap(int microseconds) { usleep((unsigned)microseconds); }

static const struct {
  const char* name;
  void (*run)(int);
} kPatterns[] = {{"pingpong", pingpong},
                 {"halo", halo},
                 {"polled", polled_halo},
                 {"overlapped", overlapped_halo},
                 {"allreduce", allreduce},
                 {"fan_in", fan_in},
                 {"get", get},
                 {"compute", compute},
                 {"sleep", nap}};

// Every rank begins at the same time. All share one machine, and so one clock.
static double common_start(void) {
  double start = 0;
  for (int round = 0; round < 2; ++round) {
    const double now = MPI_Wtime();
    const double times = round == 0 ? now : now + 4 * (now - start) + 2e-4;
    MPI_Allreduce(&times, &start, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  }
  while (MPI_Wtime() < start) {
  }
  return start;
}

static double measure(void (*run)(int), int bytes, int repeats) {
  out = calloc((size_t)bytes, 1);
  in = calloc((size_t)bytes, 2);
  if (run == get) {
    MPI_Win_create(out, bytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    MPI_Win_lock_all(MPI_MODE_NOCHECK, window);
  }
  run(bytes);
  const double start = common_start();
  for (int repeat = 0; repeat < repeats; ++repeat) run(bytes);
  double time = 1e6 * (MPI_Wtime() - start) / repeats;
  // A rank that has finished would disturb the others with its part of the reduction.
  int token = 0;
  if (rank != 0) MPI_Recv(&token, 1, MPI_INT, 0, 9, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  for (int other = 1; rank == 0 && other < size; ++other) {
    MPI_Send(&token, 1, MPI_INT, other, 9, MPI_COMM_WORLD);
  }
  MPI_Allreduce(MPI_IN_PLACE, &time, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  if (run == get) {
    MPI_Win_unlock_all(window);
    MPI_Win_free(&window);
  }
  free(out);
  free(in);
  return time;
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  for (int word = 1; word + 2 < argc; word += 3) {
    for (size_t each = 0; each < sizeof kPatterns / sizeof *kPatterns; ++each) {
      if (strcmp(argv[word], kPatterns[each].name) != 0) continue;
      const double time = measure(kPatterns[each].run, atoi(argv[word + 1]), atoi(argv[word + 2]));
      if (rank == 0) printf("%.3f\n", time);
    }
  }
  return MPI_Finalize();
}
