// Sums the area under 4 / (1 + x^2) from 0 to 1, with the strips dealt out among the ranks.
// prints: 4 ranks found that pi is about 3.14159265

#include <mpi.h>
#include <stdio.h>

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  int size = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);

  const int strips = 1000000;
  double my_area = 0;
  for (int strip = rank; strip < strips; strip += size) {
    const double x = (strip + 0.5) / strips;
    my_area += 4 / (1 + x * x) / strips;
  }

  double area = 0;
  MPI_Reduce(&my_area, &area, 1, MPI_DOUBLE, MPI_SUM, 0, MPI_COMM_WORLD);
  if (rank == 0) printf("%d ranks found that pi is about %.8f\n", size, area);
  MPI_Finalize();
  return 0;
}
