// races STORY [ARGUMENT]: programs whose outcome depends on order, and ones that end badly.

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int rank;
static int size;

// Prints who sent each message that rank 0 took, by a wait or by polling. It aborts if one
// sender's messages overtake each other.
static void wildcard(int polls, int each) {
  static int message[100000];
  for (int number = 0; rank != 0 && number < each; ++number) {
    message[0] = number;
    MPI_Send(message, number % 3 == 1 ? 100000 : 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
  }
  int taken[64] = {0};
  for (int left = each * (size - 1); rank == 0 && left != 0; --left) {
    MPI_Status status;
    for (int found = !polls; !found;) {
      MPI_Iprobe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &found, &status);
    }
    MPI_Recv(message, 100000, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &status);
    if (message[0] != taken[status.MPI_SOURCE]++) MPI_Abort(MPI_COMM_WORLD, 3);
    printf("%d", status.MPI_SOURCE);
  }
}

// Rank 1 sends to rank 0, and only then tells rank 2 to. Rank 2's message may still come first.
static void triangle(void) {
  MPI_Status status;
  if (rank == 2) MPI_Recv(NULL, 0, MPI_INT, 1, 0, MPI_COMM_WORLD, &status);
  if (rank != 0) MPI_Send(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD);
  if (rank == 1) MPI_Send(NULL, 0, MPI_INT, 2, 0, MPI_COMM_WORLD);
  for (int left = 2; rank == 0 && left != 0; --left) {
    MPI_Recv(NULL, 0, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &status);
    printf("%d", status.MPI_SOURCE);
  }
}

// Rank 0 waits outside the library for rank 1, which has calls to make first.
static void through_file(const char* path) {
  MPI_Barrier(MPI_COMM_WORLD);
  while (rank == 0 && access(path, F_OK) != 0) usleep(1000);
  if (rank != 1) return;
  for (int found = 0, left = 1000; left != 0; --left) {
    MPI_Iprobe(0, 0, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
  }
  fclose(fopen(path, "w"));
}

// Prints how many ranks each host has, as they add up in a shared window.
static void hosts(void) {
  MPI_Comm host;
  MPI_Win window;
  MPI_Aint bytes = 0;
  int unit = 0;
  int* count = NULL;
  const int one = 1;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
  MPI_Win_allocate_shared(sizeof(int), sizeof(int), MPI_INFO_NULL, host, &count, &window);
  *count = 0;
  MPI_Win_fence(0, window);
  MPI_Accumulate(&one, 1, MPI_INT, 0, 0, 1, MPI_INT, MPI_SUM, window);
  MPI_Win_fence(0, window);
  MPI_Win_shared_query(window, 0, &bytes, &unit, &count);
  int counts[64];
  MPI_Gather(count, 1, MPI_INT, counts, 1, MPI_INT, 0, MPI_COMM_WORLD);
  for (int each = 0; rank == 0 && each < size; ++each) printf("%d", counts[each]);
  MPI_Win_free(&window);
  MPI_Comm_free(&host);
}

// Counts its barriers aloud, until one fails. Then prints how many ranks are left.
static void barriers(void) {
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  for (int number = 1; number <= 5 && MPI_Barrier(MPI_COMM_WORLD) == MPI_SUCCESS; ++number) {
    if (rank == 1) printf("%d\n", number);
  }
}

static void survive(void) {
  MPI_Comm survivors;
  barriers();
  MPIX_Comm_revoke(MPI_COMM_WORLD);
  MPIX_Comm_shrink(MPI_COMM_WORLD, &survivors);
  MPI_Comm_size(survivors, &size);
  if (rank == 0) printf("%d left\n", size);
  MPI_Comm_free(&survivors);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  const char* story = argv[1];
  if (strcmp(story, "wait") == 0) wildcard(0, atoi(argv[2]));
  if (strcmp(story, "poll") == 0) wildcard(1, atoi(argv[2]));
  if (strcmp(story, "triangle") == 0) triangle();
  if (strcmp(story, "file") == 0) through_file(argv[2]);
  if (strcmp(story, "hosts") == 0) hosts();
  if (strcmp(story, "barriers") == 0) barriers();
  if (strcmp(story, "survive") == 0) survive();
  if (strcmp(story, "deadlock") == 0) {
    MPI_Recv(NULL, 0, MPI_INT, (rank + 1) % size, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
  return MPI_Finalize();
}
