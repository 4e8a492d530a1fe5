// Sums the ranks. An argument names the algorithm, through an info key.

#include <mpi.h>

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Info info = MPI_INFO_NULL;
  MPI_Info_create(&info);
  if (argc > 1) MPI_Info_set(info, "coll.allreduce.algorithm", argv[1]);
  MPI_Comm comm = MPI_COMM_NULL;
  MPI_Comm_dup_with_info(MPI_COMM_WORLD, info, &comm);

  int sum = 0;
  int size = 0;
  MPI_Comm_rank(comm, &sum);
  MPI_Comm_size(comm, &size);
  MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, comm);

  MPI_Info_free(&info);
  MPI_Comm_free(&comm);
  MPI_Finalize();
  return sum == size * (size - 1) / 2 ? 0 : 1;
}
