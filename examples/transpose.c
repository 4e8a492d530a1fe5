// Transposes a matrix whose rows are shared out among the ranks, in one MPI_Alltoall. The
// datatypes do all the rearranging: blocks are read along rows and written down columns.
//
//   minirun -np 4 transpose

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { kRows = 100 };  // on each rank

// A copy of `type` whose elements lie so many doubles apart.
static MPI_Datatype spaced(MPI_Datatype type, int doubles) {
  MPI_Datatype result;
  MPI_Type_create_resized(type, 0, doubles * (MPI_Aint)sizeof(double), &result);
  MPI_Type_commit(&result);
  MPI_Type_free(&type);
  return result;
}

static double entry(int row, int column, int side) { return (double)row * side + column; }

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank, size;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  const int side = kRows * size, first_row = kRows * rank;

  double* matrix = malloc(sizeof(double) * 2 * kRows * (size_t)side);
  if (!matrix) return MPI_Abort(MPI_COMM_WORLD, 1);
  double* transposed = matrix + (size_t)kRows * (size_t)side;
  for (int i = 0; i < kRows; ++i) {
    for (int j = 0; j < side; ++j) matrix[i * side + j] = entry(first_row + i, j, side);
  }

  // Rank r gets the r-th square block of our rows, row by row...
  MPI_Datatype by_rows, column;
  MPI_Type_vector(kRows, kRows, side, MPI_DOUBLE, &by_rows);
  by_rows = spaced(by_rows, kRows);
  // ...and each row that arrives becomes the next column.
  MPI_Type_vector(kRows, 1, side, MPI_DOUBLE, &column);
  column = spaced(column, 1);
  MPI_Alltoall(matrix, 1, by_rows, transposed, kRows, column, MPI_COMM_WORLD);

  int wrong = 0;
  for (int i = 0; i < kRows; ++i) {
    for (int j = 0; j < side; ++j)
      wrong += transposed[i * side + j] != entry(j, first_row + i, side);
  }
  MPI_Allreduce(MPI_IN_PLACE, &wrong, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  if (rank == 0)
    printf("transposed %d x %d on %d ranks: %d wrong entries\n", side, side, size, wrong);

  MPI_Type_free(&by_rows);
  MPI_Type_free(&column);
  free(matrix);
  MPI_Finalize();
  return wrong != 0;
}
