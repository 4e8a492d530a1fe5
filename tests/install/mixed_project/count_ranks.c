// The C half of mixed.f90.

#include <mpi.h>

int count_ranks(MPI_Fint comm) {
  int ranks = 1;
  MPI_Allreduce(MPI_IN_PLACE, &ranks, 1, MPI_INT, MPI_SUM, MPI_Comm_f2c(comm));
  return ranks;
}
