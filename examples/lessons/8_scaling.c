// Lesson 8: how much faster more ranks make one problem. See README.md here.
// prints: the heat is still 1000

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { kColumns = 1024, kSteps = 10 };
typedef double Row[kColumns];

// Heat spreads over a plate whose edges are joined. Rows 0 and rows + 1 are the halo.
static double spread(Row* now, Row* next, int rows) {
  double heat = 0;
  for (int row = 1; row <= rows; ++row) {
    for (int column = 0; column < kColumns; ++column) {
      const double sides = now[row][(column + 1) % kColumns] +
                           now[row][(column + kColumns - 1) % kColumns] + now[row - 1][column] +
                           now[row + 1][column];
      next[row][column] = now[row][column] / 2 + sides / 8;
      heat += next[row][column];
    }
  }
  memcpy(now, next, (size_t)(rows + 2) * sizeof(Row));
  return heat;
}

int main(int argc, char** argv) {
  int rank = 0;
  int size = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  const int above = (rank + size - 1) % size;
  const int below = (rank + 1) % size;
  const int all_rows = argc > 1 ? atoi(argv[1]) : 1024;
  if (all_rows < size) MPI_Abort(MPI_COMM_WORLD, 1);  // each rank needs a row
  const int rows = all_rows / size + (rank < all_rows % size);

  Row* now = calloc((size_t)rows + 2, sizeof(Row));
  Row* next = calloc((size_t)rows + 2, sizeof(Row));
  if (rank == 0) now[1][0] = 1000;
  double start = 0;
  double computing = 0;
  double heat = 0;
  // Step 0 is not timed: it pays for the first touch of the memory.
  for (int step = 0; step <= kSteps; ++step) {
    if (step == 1) start = MPI_Wtime();
    MPI_Sendrecv(now[1], kColumns, MPI_DOUBLE, above, 0, now[rows + 1], kColumns, MPI_DOUBLE, below,
                 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Sendrecv(now[rows], kColumns, MPI_DOUBLE, below, 1, now[0], kColumns, MPI_DOUBLE, above, 1,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    const double before = MPI_Wtime();
    heat = spread(now, next, rows);
    if (step != 0) computing += MPI_Wtime() - before;
    MPI_Allreduce(MPI_IN_PLACE, &heat, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  }

  const double time = MPI_Wtime() - start;
  if (rank == 0) {
    printf("%4d ranks: %5.0f us a step, %3.0f%% of it computing; the heat is still %g\n", size,
           1e6 * time / kSteps, 100 * computing / time, heat);
  }
  free(now);
  free(next);
  return MPI_Finalize();
}
