// Lesson 10: three ways to add to a counter in another rank's memory. See README.md here.
// prints: fetch and add: 15 of 15

#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

enum { kOwner = 0, kAdditions = 5 };

static void get_and_put(int lock_type, MPI_Win win) {
  int value = 0;
  MPI_Win_lock(lock_type, kOwner, 0, win);
  MPI_Get(&value, 1, MPI_INT, kOwner, 0, 1, MPI_INT, win);
  MPI_Win_flush(kOwner, win);  // only now does `value` hold the answer
  usleep(200);                 // stands for working out the new value
  ++value;
  MPI_Put(&value, 1, MPI_INT, kOwner, 0, 1, MPI_INT, win);
  MPI_Win_unlock(kOwner, win);
}

// Wrong on purpose: several ranks can hold a shared lock, and read the same value.
static void under_shared_lock(MPI_Win win) { get_and_put(MPI_LOCK_SHARED, win); }

static void under_exclusive_lock(MPI_Win win) { get_and_put(MPI_LOCK_EXCLUSIVE, win); }

static void fetch_and_add(MPI_Win win) {
  const int one = 1;
  int before = 0;
  MPI_Win_lock(MPI_LOCK_SHARED, kOwner, 0, win);
  MPI_Fetch_and_op(&one, &before, MPI_INT, kOwner, 0, MPI_SUM, win);
  MPI_Win_unlock(kOwner, win);
}

static void count(const char* way, void (*add_one)(MPI_Win)) {
  int rank = 0;
  int size = 0;
  int* counter = NULL;
  MPI_Win win;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  MPI_Win_allocate(sizeof(int), sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &counter, &win);
  MPI_Win_set_name(win, way);
  *counter = 0;
  MPI_Win_fence(MPI_MODE_NOSUCCEED, win);

  if (rank == kOwner) {
    usleep(10000);  // the owner is busy, and calls nothing
  } else {
    for (int done = 0; done < kAdditions; ++done) add_one(win);
  }

  MPI_Win_fence(MPI_MODE_NOSUCCEED, win);
  if (rank == kOwner) printf("%s: %d of %d\n", way, *counter, (size - 1) * kAdditions);
  MPI_Win_free(&win);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  count("shared lock", under_shared_lock);
  count("exclusive lock", under_exclusive_lock);
  count("fetch and add", fetch_and_add);
  return MPI_Finalize();
}
