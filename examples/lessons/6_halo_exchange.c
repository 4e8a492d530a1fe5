// Lesson 6: a halo exchange, and a rank that keeps the others waiting. See README.md here.
// prints: the total is still 1000

#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

enum { kCells = 100, kSteps = 4 };

int main(int argc, char** argv) {
  int rank = 0;
  int size = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  const int left = (rank + size - 1) % size;
  const int right = (rank + 1) % size;

  // Heat spreads round a ring. Cells 0 and kCells + 1 are the halo: copies of the neighbours'
  // edges.
  double heat[kCells + 2] = {0};
  if (rank == 0) heat[1] = 1000;
  for (int step = 0; step < kSteps; ++step) {
    MPI_Request requests[4];
    MPI_Irecv(&heat[0], 1, MPI_DOUBLE, left, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Irecv(&heat[kCells + 1], 1, MPI_DOUBLE, right, 1, MPI_COMM_WORLD, &requests[1]);
    MPI_Isend(&heat[kCells], 1, MPI_DOUBLE, right, 0, MPI_COMM_WORLD, &requests[2]);
    MPI_Isend(&heat[1], 1, MPI_DOUBLE, left, 1, MPI_COMM_WORLD, &requests[3]);
    MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);

    double before = heat[0];
    for (int cell = 1; cell <= kCells; ++cell) {
      const double here = heat[cell];
      heat[cell] = (before + 2 * here + heat[cell + 1]) / 4;
      before = here;
    }
    usleep(rank == 1 ? 3000 : 1000);  // stands for real work, of which rank 1 has the most
  }

  double total = 0;
  for (int cell = 1; cell <= kCells; ++cell) total += heat[cell];
  MPI_Allreduce(MPI_IN_PLACE, &total, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  if (rank == 0) printf("the total is still %g\n", total);
  return MPI_Finalize();
}
