// What the two programs of this folder share.
#pragma once

#include <mpi.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define CHECK(condition) check(condition, #condition, __LINE__)

static inline void check(int holds, const char* text, int line) {
  if (holds) return;
  fprintf(stderr, "line %d: not true: %s\n", line, text);
  MPI_Abort(MPI_COMM_WORLD, 99);
}

static inline int rank_in(MPI_Comm comm) {
  int rank;
  MPI_Comm_rank(comm, &rank);
  return rank;
}

static inline int size_of(MPI_Comm comm) {
  int size;
  MPI_Comm_size(comm, &size);
  return size;
}

static inline int class_of(int code) {
  MPI_Error_class(code, &code);
  return code;
}

static inline void create_file(const char* path) { fclose(fopen(path, "w")); }

// It makes no MPI call, so only the library's own threads can make progress meanwhile.
static inline void await_file(const char* path) {
  while (access(path, F_OK) != 0) usleep(1000);
}

// Returns once the main thread of that process sleeps, as it does when a call has waited in vain.
static inline void await_asleep(int process) {
  char path[64];
  snprintf(path, sizeof path, "/proc/%d/task/%d/stat", process, process);
  for (char status[256] = ""; strstr(status, ") S ") == NULL; sched_yield()) {
    FILE* file = fopen(path, "r");
    CHECK(file != NULL && fgets(status, sizeof status, file) != NULL);
    fclose(file);
  }
}

// Each way of waiting for any source must find that no sender is left.
static inline void await_the_departed(MPI_Comm comm) {
  MPI_Request request;
  int flag;
  MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
  CHECK(MPI_Recv(NULL, 0, MPI_INT, MPI_ANY_SOURCE, 0, comm, MPI_STATUS_IGNORE) == MPI_ERR_OTHER);
  CHECK(MPI_Probe(MPI_ANY_SOURCE, 0, comm, MPI_STATUS_IGNORE) == MPI_ERR_OTHER);
  CHECK(MPI_Iprobe(MPI_ANY_SOURCE, 0, comm, &flag, MPI_STATUS_IGNORE) == MPI_SUCCESS && !flag);
  MPI_Irecv(NULL, 0, MPI_INT, MPI_ANY_SOURCE, 0, comm, &request);
  CHECK(MPI_Test(&request, &flag, MPI_STATUS_IGNORE) == MPI_SUCCESS && !flag);
  CHECK(MPI_Waitany(1, &request, &flag, MPI_STATUS_IGNORE) == MPI_ERR_OTHER);
  MPI_Cancel(&request);
  CHECK(MPI_Wait(&request, MPI_STATUS_IGNORE) == MPI_SUCCESS);
}

// Short and long messages between all pairs of the two groups, and a collective across them.
static inline void exercise_intercomm(MPI_Comm inter) {
  enum { LONGEST = 300000 };
  const int rank = rank_in(inter);
  int remote;
  MPI_Comm_remote_size(inter, &remote);
  int* out = malloc(LONGEST * sizeof *out);
  int* in = malloc(LONGEST * sizeof *in);
  MPI_Request* sends = malloc(remote * sizeof(MPI_Request));
  for (int i = 0; i < LONGEST; ++i) out[i] = rank + 7 * i;
  for (int count = 3; count <= LONGEST; count *= 10) {
    for (int to = 0; to < remote; ++to)
      MPI_Isend(out, count, MPI_INT, to, count, inter, &sends[to]);
    for (int left = remote; left > 0; --left) {
      MPI_Status status;
      MPI_Recv(in, count, MPI_INT, MPI_ANY_SOURCE, count, inter, &status);
      CHECK(in[0] == status.MPI_SOURCE && in[count - 1] == in[0] + 7 * (count - 1));
    }
    MPI_Waitall(remote, sends, MPI_STATUSES_IGNORE);
  }
  MPI_Allreduce(&rank, in, 1, MPI_INT, MPI_SUM, inter);
  CHECK(in[0] == remote * (remote - 1) / 2);
  free(sends);
  free(in);
  free(out);
}

// All that depends on ranks agreeing about each other, on a communicator that spans jobs.
static inline void exercise_intracomm(MPI_Comm comm) {
  enum { COUNT = 50000 };
  const int rank = rank_in(comm);
  const int size = size_of(comm);
  int* values = malloc(COUNT * sizeof *values);
  for (int count = 5; count <= COUNT; count *= 100) {
    for (int i = 0; i < count; ++i) values[i] = rank + i;
    MPI_Allreduce(MPI_IN_PLACE, values, count, MPI_INT, MPI_SUM, comm);
    CHECK(values[count - 1] == size * (size - 1) / 2 + size * (count - 1));
  }

  int* cell;
  MPI_Win window;
  MPI_Win_allocate(sizeof *cell, sizeof *cell, MPI_INFO_NULL, comm, &cell, &window);
  MPI_Win_fence(0, window);
  MPI_Put(&rank, 1, MPI_INT, (rank + 1) % size, 0, 1, MPI_INT, window);
  MPI_Win_fence(0, window);
  CHECK(*cell == (rank + size - 1) % size);
  MPI_Win_free(&window);

  MPI_Comm made[4];
  MPI_Group all;
  MPI_Comm_group(comm, &all);
  MPI_Comm_split_type(comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &made[0]);
  MPI_Win_allocate_shared(sizeof *cell, sizeof *cell, MPI_INFO_NULL, made[0], &cell, &window);
  MPI_Win_free(&window);
  MPI_Comm_create(comm, all, &made[1]);
  MPI_Comm_create_group(comm, all, 5, &made[2]);
  MPI_Cart_create(comm, 1, &size, (int[]){1}, 1, &made[3]);
  for (int i = 0; i < 4; ++i) {
    const int place = rank_in(made[i]);
    MPI_Allgather(&place, 1, MPI_INT, values, 1, MPI_INT, made[i]);
    for (int other = 0; other < size_of(made[i]); ++other) CHECK(values[other] == other);
    MPI_Comm_free(&made[i]);
  }
  MPI_Group_free(&all);
  free(values);
}

static inline void exercise_and_disconnect(MPI_Comm* inter, int high) {
  exercise_intercomm(*inter);
  MPI_Comm merged;
  MPI_Intercomm_merge(*inter, high, &merged);
  CHECK(rank_in(merged) == rank_in(*inter) + (high ? size_of(merged) - size_of(*inter) : 0));
  MPI_Comm_disconnect(inter);
  exercise_intracomm(merged);
  MPI_Comm_disconnect(&merged);
}

typedef struct {
  const char* name;
  void (*run)(void);
} Story;

static inline void run_story(const Story* stories, const char* name) {
  while (stories->name != NULL && strcmp(stories->name, name) != 0) ++stories;
  CHECK(stories->name != NULL);
  stories->run();
}
