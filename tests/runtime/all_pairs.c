// Every rank sends 1 MiB to every rank, and checks what it gets.
#include <mpi.h>
#include <stdlib.h>

int main(int argc, char** argv) {
  enum { kBlock = (1 << 20) / sizeof(int) };
  int rank = 0;
  int size = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  const int total = size * kBlock;
  int* out = calloc(2 * (size_t)total, sizeof(int));
  int* in = out + total;
  for (int i = 0; i < total; ++i) out[i] = rank * total + i;
  MPI_Alltoall(out, kBlock, MPI_INT, in, kBlock, MPI_INT, MPI_COMM_WORLD);
  int wrong = 0;
  for (int i = 0; i < total; ++i) wrong |= in[i] != i / kBlock * total + rank * kBlock + i % kBlock;
  free(out);
  MPI_Finalize();
  return wrong;
}
