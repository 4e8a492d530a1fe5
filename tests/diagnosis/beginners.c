// Beginners' usual mistakes, and right programs that resemble them. argv[1] chooses one. The tests
// find a line by the word in brackets in its comment.
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD
#define IGNORE MPI_STATUS_IGNORE
#define EXPECT(condition) ((condition) ? (void)0 : (void)MPI_Abort(WORLD, 99))

static int rank;
static int size;
static int data[100000];
static int more[100000];
static int ten[10];
// The compiler must not see these mistakes coming.
static int* volatile nowhere;
static volatile int many = 1000;

// Errors and crashes, which need no option.

static void no_such_rank(void) {
  if (rank == size - 1) MPI_Send(data, 1, MPI_INT, rank + 1, 0, WORLD);  // [no_such_rank]
}

static void message_too_long(void) {
  if (rank == 0) MPI_Send(data, 8, MPI_INT, 1, 0, WORLD);
  if (rank == 1) MPI_Recv(data, 4, MPI_INT, 0, 0, WORLD, IGNORE);  // [message_too_long]
}

static void uncommitted_type(void) {
  MPI_Datatype pair;
  MPI_Type_contiguous(2, MPI_INT, &pair);
  MPI_Bcast(data, 1, pair, 0, WORLD);  // [uncommitted_type]
}

static void same_buffer_twice(void) {
  MPI_Allreduce(data, data, 1, MPI_INT, MPI_SUM, WORLD);  // [same_buffer_twice]
}

static void after_finalize(void) {
  MPI_Finalize();
  MPI_Barrier(WORLD);  // [after_finalize]
}

static void gives_up(void) {
  if (rank == 1) MPI_Abort(WORLD, 3);  // [gives_up]
  MPI_Barrier(WORLD);
}

static void fill(int* cells) {
  cells[0] = 1;  // [fill]
}

// Each rank waits for the one before, so most hear only of a rank that saw rank 0 fail.
static void null_pointer(void) {
  if (rank == 0) fill(nowhere);  // [null_pointer]
  MPI_Recv(data, 1, MPI_INT, rank - 1, 0, WORLD, IGNORE);
}

static void leaves_early(void) {
  if (rank == 2) exit(0);
  MPI_Allreduce(data, more, 1, MPI_INT, MPI_SUM, WORLD);
}

static void wild_buffer(void) {
  if (rank == 0) MPI_Send(data, 4, MPI_INT, 1, 0, WORLD);
  if (rank == 1) MPI_Probe(0, 0, WORLD, IGNORE);
  if (rank == 1) MPI_Recv(nowhere + 4096, 4, MPI_INT, 0, 0, WORLD, IGNORE);  // [wild_buffer]
}

static int descend(int depth) {
  volatile char room[1 << 12] = {0};
  return many != 0 ? descend(depth + 1) + room[0] : 0;  // [descend]
}

static void endless_recursion(void) {
  if (rank == 1) descend(0);
}

static void failed_assertion(void) {
  if (rank == 1) abort();  // [failed_assertion]
}

// Hangs.

static void pair_waits(void) {
  if (rank < 2) MPI_Recv(data, 1, MPI_INT, 1 - rank, 0, WORLD, IGNORE);  // [pair_waits]
  sleep(100);
}

static void half_skips_barrier(void) {
  MPI_Comm half;
  MPI_Comm_split(WORLD, rank / 2, 0, &half);
  if (rank == 0) MPI_Barrier(half);  // [half_skips_barrier]
  if (rank == 1) MPI_Recv(data, 1, MPI_INT, 0, 0, half, IGNORE);
  sleep(100);
}

// Rank 0 waits, rank 1 polls, and rank 2 does neither.
static void never_ends(void) {
  MPI_Barrier(WORLD);
  int found = 0;
  if (rank == 0) {
    printf("waiting %d\n", getpid());
    fflush(stdout);
    MPI_Recv(data, 1, MPI_INT, 2, 4, WORLD, IGNORE);  // [never_ends]
  }
  while (rank == 1 && !found) MPI_Iprobe(2, 4, WORLD, &found, IGNORE);  // [polls]
  sleep(100);                                                           // [sleeps]
}

// What only --check finds.

static void one_buffer_for_two(void) {
  MPI_Request requests[2];
  if (rank != 0) {
    MPI_Send(data, 4, MPI_INT, 0, 0, WORLD);
    return;
  }
  MPI_Irecv(data, 4, MPI_INT, 1, 0, WORLD, &requests[0]);      // [first_of_two]
  MPI_Irecv(data + 3, 4, MPI_INT, 2, 0, WORLD, &requests[1]);  // [second_of_two]
  MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
}

static void sendrecv_in_place(void) {
  const int peer = 1 - rank;
  MPI_Sendrecv(data, 1, MPI_INT, peer, 0, data, 1, MPI_INT, peer, 0, WORLD, IGNORE);  // [in_place]
}

static void reduces_too_soon(void) {
  MPI_Request request;
  MPI_Ibcast(data, 1, MPI_INT, 0, WORLD, &request);       // [broadcast]
  MPI_Allreduce(data, more, 1, MPI_INT, MPI_SUM, WORLD);  // [reduces_too_soon]
  MPI_Wait(&request, IGNORE);
}

static void reads_too_soon(void) {
  MPI_Request request;
  int value = 0;
  if (rank == 0) {
    MPI_Send(&size, 1, MPI_INT, 1, 0, WORLD);
    return;
  }
  MPI_Irecv(&value, 1, MPI_INT, 0, 0, WORLD, &request);  // [receive_to_read]
  data[0] = value;                                       // [reads_too_soon]
  MPI_Wait(&request, IGNORE);
  EXPECT(value == size);
}

static void clears_too_late(void) {
  MPI_Request request;
  if (rank == 0) {
    MPI_Send(data, 10, MPI_INT, 1, 0, WORLD);
    return;
  }
  MPI_Irecv(ten, 10, MPI_INT, 0, 0, WORLD, &request);  // [receive_to_clear]
  ten[5] = -1;
  MPI_Wait(&request, IGNORE);  // [clears_too_late]
}

static void malloc_without_sizeof(void) {
  int* cells = malloc(many);
  MPI_Bcast(cells, many, MPI_INT, 0, WORLD);  // [malloc_without_sizeof]
  free(cells);
}

static void gathers_into_one_share(void) {
  MPI_Gather(data, 10, MPI_INT, ten, 10, MPI_INT, 0, WORLD);  // [gathers_into_one_share]
}

static void address_of_pointer(void) {
  int* cells = data;
  if (rank == 0) MPI_Send(&cells, many, MPI_INT, 1, 0, WORLD);  // [address_of_pointer]
  if (rank == 1) MPI_Recv(cells, many, MPI_INT, 0, 0, WORLD, IGNORE);
}

static void leaks(void) {
  MPI_Comm copy;
  MPI_Datatype column;
  MPI_Comm_dup(WORLD, &copy);  // [leaked_copy]
  for (int step = 0; step < 3; ++step) {
    MPI_Type_vector(4, 1, 4, MPI_INT, &column);  // [leaked_column]
  }
  MPI_Type_free(&column);
}

static void never_waits(void) {
  MPI_Request request;
  if (rank == 0) MPI_Irecv(data, 1, MPI_INT, 1, 0, WORLD, &request);  // [never_waits]
  if (rank == 1) MPI_Send(data, 1, MPI_INT, 0, 0, WORLD);
}

static void assumes_rank_order(void) {
  if (rank != 0) {
    MPI_Send(&rank, 1, MPI_INT, 0, 0, WORLD);
    return;
  }
  for (int from = 1; from < size; ++from) {
    MPI_Recv(&data[from], 1, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, IGNORE);  // [assumes_rank_order]
  }
}

static void only_root_broadcasts(void) {
  if (rank == 0) MPI_Bcast(data, 1, MPI_INT, 0, WORLD);  // [only_root_broadcasts]
  MPI_Barrier(WORLD);                                    // [the_others]
}

static void put_to_rank_0(MPI_Aint place) {
  MPI_Win window;
  int* cells = NULL;
  MPI_Win_allocate(size * (MPI_Aint)sizeof(int), sizeof(int), MPI_INFO_NULL, WORLD, &cells,
                   &window);
  MPI_Win_fence(0, window);
  MPI_Put(&rank, 1, MPI_INT, 0, place, 1, MPI_INT, window);  // [put]
  MPI_Win_fence(0, window);
  MPI_Accumulate(&rank, 1, MPI_INT, 0, 0, 1, MPI_INT, MPI_SUM, window);
  MPI_Win_fence(0, window);
  MPI_Win_free(&window);
}

static void puts_collide(void) { put_to_rank_0(1); }

// The rest are correct, on three ranks.

static void puts_apart(void) { put_to_rank_0(rank); }

static void interleaved_columns(void) {
  MPI_Datatype column;
  MPI_Request requests[2];
  int grid[4][2] = {{0}};
  const int values[4] = {rank, rank, rank, rank};
  if (rank != 0) {
    MPI_Send(values, rank + 2, MPI_INT, 0, 0, WORLD);
    return;
  }
  MPI_Type_vector(4, 1, 2, MPI_INT, &column);
  MPI_Type_commit(&column);
  MPI_Irecv(&grid[0][0], 1, column, 1, 0, WORLD, &requests[0]);
  MPI_Irecv(&grid[0][1], 1, column, 2, 0, WORLD, &requests[1]);
  MPI_Type_free(&column);
  MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
  EXPECT(grid[2][0] == 1 && grid[3][0] == 0 && grid[3][1] == 2);
}

// Rank 2 sends only once rank 1's message has been taken, so the two do not race.
static void senders_take_turns(void) {
  for (int synchronous = 0; synchronous < 2; ++synchronous) {
    const int announcer = synchronous ? 1 : 0;
    if (rank == 1) (synchronous ? MPI_Ssend : MPI_Send)(data, 1, MPI_INT, 0, 0, WORLD);
    if (rank == 0) MPI_Recv(data, 1, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, IGNORE);
    if (rank == announcer) MPI_Send(data, 0, MPI_INT, 2, 1, WORLD);
    if (rank == 2) MPI_Recv(data, 0, MPI_INT, announcer, 1, WORLD, IGNORE);
    if (rank == 2) MPI_Send(data, 1, MPI_INT, 0, 0, WORLD);
    if (rank == 0) MPI_Recv(data, 1, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, IGNORE);
    MPI_Barrier(WORLD);
  }
}

// A receive ends by being freed, cancelled or only looked at, and its buffer is used again.
static void other_endings(void) {
  MPI_Request request;
  int value = 0;
  int done = 0;
  for (int tag = 1; rank == 1 && tag <= 4; ++tag) MPI_Ssend(&tag, 1, MPI_INT, 0, tag, WORLD);
  if (rank != 0) return;
  MPI_Irecv(&value, 1, MPI_INT, 1, 1, WORLD, &request);
  MPI_Request_free(&request);
  MPI_Recv(data, 1, MPI_INT, 1, 2, WORLD, IGNORE);
  EXPECT(value == 1);
  MPI_Recv_init(&value, 1, MPI_INT, 1, 9, WORLD, &request);
  MPI_Start(&request);
  MPI_Cancel(&request);
  MPI_Wait(&request, IGNORE);
  MPI_Request cancelled = request;
  MPI_Irecv(&value, 1, MPI_INT, 1, 3, WORLD, &request);
  while (!done) MPI_Request_get_status(request, &done, IGNORE);
  EXPECT(value == 3);
  MPI_Recv(&value, 1, MPI_INT, 1, 4, WORLD, IGNORE);
  MPI_Wait(&request, IGNORE);
  MPI_Request_free(&cancelled);
  EXPECT(value == 4);
}

static void buffers_just_fit(void) {
  int local[6] = {0};
  int* cells = calloc(6, sizeof *cells);
  MPI_Allgather(ten + 8, 2, MPI_INT, local, 2, MPI_INT, WORLD);
  MPI_Allreduce(local, cells, 6, MPI_INT, MPI_SUM, WORLD);
  free(cells);
}

// Ranks 0 and 1 wait for each other, but rank 1 would also take a message from the slow rank 2.
static void freed_by_a_third(void) {
  if (rank == 0) MPI_Recv(data, 1, MPI_INT, 1, 0, WORLD, IGNORE);
  if (rank == 1) MPI_Recv(data, 1, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, IGNORE);
  if (rank == 2) sleep(2);
  if (rank != 0) MPI_Send(data, 1, MPI_INT, rank - 1, 0, WORLD);
}

// Asks the kernel, so that a test knows what it may expect of --check.
static int has_watchpoints(void) {
#if defined(__x86_64__) && defined(PERF_ATTR_SIZE_VER7)
  struct perf_event_attr watch = {.type = PERF_TYPE_BREAKPOINT,
                                  .size = sizeof watch,
                                  .sample_period = 1,
                                  .exclude_kernel = 1,
                                  .exclude_hv = 1,
                                  .remove_on_exec = 1,
                                  .sigtrap = 1,
                                  .bp_type = HW_BREAKPOINT_RW,
                                  .bp_addr = (uintptr_t)ten,
                                  .bp_len = sizeof(int)};
  return syscall(SYS_perf_event_open, &watch, 0, -1, -1, 0) >= 0;
#else
  return 0;
#endif
}

#define PROGRAM(name) \
  { #name, name }

static const struct {
  const char* name;
  void (*run)(void);
} programs[] = {
    PROGRAM(no_such_rank),
    PROGRAM(message_too_long),
    PROGRAM(uncommitted_type),
    PROGRAM(same_buffer_twice),
    PROGRAM(after_finalize),
    PROGRAM(gives_up),
    PROGRAM(null_pointer),
    PROGRAM(leaves_early),
    PROGRAM(wild_buffer),
    PROGRAM(endless_recursion),
    PROGRAM(failed_assertion),
    PROGRAM(pair_waits),
    PROGRAM(half_skips_barrier),
    PROGRAM(never_ends),
    PROGRAM(one_buffer_for_two),
    PROGRAM(sendrecv_in_place),
    PROGRAM(reduces_too_soon),
    PROGRAM(reads_too_soon),
    PROGRAM(clears_too_late),
    PROGRAM(malloc_without_sizeof),
    PROGRAM(gathers_into_one_share),
    PROGRAM(address_of_pointer),
    PROGRAM(leaks),
    PROGRAM(never_waits),
    PROGRAM(assumes_rank_order),
    PROGRAM(only_root_broadcasts),
    PROGRAM(puts_collide),
    PROGRAM(puts_apart),
    PROGRAM(interleaved_columns),
    PROGRAM(senders_take_turns),
    PROGRAM(other_endings),
    PROGRAM(buffers_just_fit),
    PROGRAM(freed_by_a_third),
};

int main(int argc, char** argv) {
  if (strcmp(argv[1], "has_watchpoints") == 0) return !has_watchpoints();
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(WORLD, &rank);
  MPI_Comm_size(WORLD, &size);
  for (size_t i = 0; i < sizeof programs / sizeof programs[0]; ++i) {
    if (strcmp(programs[i].name, argv[1]) != 0) continue;
    programs[i].run();  // [main]
    return MPI_Finalize();
  }
  return 2;
}
