/* Programs that start or end in unusual ways, for test_lifetime.py. It is C89, to show that the
 * header is. The first argument names the story. */

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { kLarge = 1 << 20 };

static const char* story;
static int data[kLarge];

static int is(const char* name) { return strcmp(story, name) == 0; }

static void finalize(void) { MPI_Finalize(); }

/* A profiler's wrapper. The library's own messages must not pass through it. */
static int sends;
int MPI_Send(const void* buf, int count, MPI_Datatype type, int dest, int tag, MPI_Comm comm) {
  ++sends;
  return PMPI_Send(buf, count, type, dest, tag, comm);
}

static void play_rank_0(void) {
  MPI_Request request;
  data[kLarge - 1] = 7;
  if (is("bad-rank")) MPI_Send(data, 1, MPI_INT, 9, 0, MPI_COMM_WORLD);
  if (is("no-port")) MPI_Close_port("");
  if (is("truncated")) MPI_Send(data, 2, MPI_INT, 1, 0, MPI_COMM_WORLD);
  if (is("dies")) exit(3);
  if (is("freed-send")) {
    MPI_Isend(data, kLarge, MPI_INT, 1, 0, MPI_COMM_WORLD, &request);
    MPI_Request_free(&request);
  }
  if (is("buffered-send")) {
    MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
    MPI_Bsend(data, kLarge, MPI_INT, 1, 0, MPI_COMM_WORLD);
  }
  if (is("profiled")) {
    MPI_Send(data, 0, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD);
    MPI_Sendrecv_replace(data, 1, MPI_INT, 0, 0, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);
    printf("sends %d\n", sends);
  }
  if (is("version")) {
    char version[MPI_MAX_LIBRARY_VERSION_STRING];
    MPI_Get_library_version(version, data);
    puts(version);
  }
  if (is("world-handler")) {
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    printf("returned %d\n", MPI_Comm_size(MPI_COMM_NULL, data) == MPI_ERR_COMM);
  }
}

static void play_rank_1(void) {
  MPI_Request requests[2];
  MPI_Status status;
  int flag = 0;
  if (is("MPI_Recv") || is("dies") || is("freed-send") || is("buffered-send")) {
    MPI_Recv(data, kLarge, MPI_INT, 0, 0, MPI_COMM_WORLD, &status);
    printf("got %d\n", data[kLarge - 1]);
  }
  if (is("MPI_Ssend")) MPI_Ssend(data, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
  if (is("MPI_Probe")) MPI_Probe(0, 0, MPI_COMM_WORLD, &status);
  if (is("MPI_Sendrecv")) {
    MPI_Sendrecv(data, kLarge, MPI_INT, 1, 0, data, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, &status);
  }
  if (is("MPI_Waitany") || is("truncated")) {
    MPI_Irecv(data, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, &requests[0]);
    if (is("MPI_Waitany")) MPI_Waitany(1, requests, &flag, &status);
    MPI_Irecv(data, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
  }
}

int main(int argc, char** argv) {
  MPI_Comm comm = MPI_COMM_WORLD;
  int rank = 0;
  story = argc > 1 ? argv[1] : "";
  if (is("before-init")) MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (is("flush-before-init")) {
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
    MPI_Buffer_iflush(&request);
  }
  if (is("exit-handler")) atexit(finalize);
  MPI_Init(&argc, &argv);
  if (is("abort")) {
    printf("unflushed");
    MPI_Abort(MPI_COMM_WORLD, atoi(argv[2]));
  }
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank == 0) play_rank_0();
  if (rank == 1) play_rank_1();
  if (is("own-after-finalize")) MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  if (!is("exit-handler")) MPI_Finalize();
  if (strstr(story, "after-finalize")) MPI_Barrier(comm);
  return 0;
}
