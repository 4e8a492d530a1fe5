// Counts primes with a shared work counter. Each rank takes the next block of numbers from a
// counter in rank 0's window, and adds its primes to a total there. Rank 0 works too, and is never
// asked.
//
// prints: 17984 primes below 200000

#include <mpi.h>
#include <stdio.h>

enum { kLimit = 200000, kBlock = 1000 };
enum { kNextBlock, kTotal, kCells };  // the cells of rank 0's window

static long primes_from(long first) {
  long count = 0;
  for (long number = first < 2 ? 2 : first; number < first + kBlock; ++number) {
    long divisor = 2;
    while (divisor * divisor <= number && number % divisor != 0) ++divisor;
    count += divisor * divisor > number;
  }
  return count;
}

int main(void) {
  int rank = 0;
  long* cells = NULL;
  MPI_Win win;
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Win_allocate(rank == 0 ? kCells * sizeof(long) : 0, sizeof(long), MPI_INFO_NULL,
                   MPI_COMM_WORLD, &cells, &win);
  if (rank == 0) cells[kNextBlock] = cells[kTotal] = 0;
  MPI_Win_fence(MPI_MODE_NOSUCCEED, win);

  const long step = kBlock;
  long found = 0;
  MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, win);
  for (;;) {
    long first = 0;
    MPI_Fetch_and_op(&step, &first, MPI_LONG, 0, kNextBlock, MPI_SUM, win);
    MPI_Win_flush(0, win);  // only now does `first` hold the answer
    if (first >= kLimit) break;
    found += primes_from(first);
  }
  MPI_Accumulate(&found, 1, MPI_LONG, 0, kTotal, 1, MPI_LONG, MPI_SUM, win);
  MPI_Win_unlock(0, win);

  MPI_Win_fence(MPI_MODE_NOSUCCEED, win);
  if (rank == 0) printf("%ld primes below %d\n", cells[kTotal], kLimit);
  MPI_Win_free(&win);
  MPI_Finalize();
}
