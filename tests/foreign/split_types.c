/* Prints how many ranks share this one's hardware thread, core, socket, memory node, host and
 * cluster, by Open MPI's own split types. */

#include <mpi.h>
#include <stdio.h>

/* With a falling key, the highest rank comes first. */
static int size_of_part(int type) {
  int rank, size, highest, first;
  MPI_Comm part;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_split_type(MPI_COMM_WORLD, type, -rank, MPI_INFO_NULL, &part);
  MPI_Comm_size(part, &size);
  MPI_Allreduce(&rank, &highest, 1, MPI_INT, MPI_MAX, part);
  first = rank;
  MPI_Bcast(&first, 1, MPI_INT, 0, part);
  MPI_Comm_free(&part);
  return first == highest ? size : -1;
}

int main(void) {
  MPI_Init(0, 0);
  const int thread = size_of_part(OMPI_COMM_TYPE_HWTHREAD);
  const int host = size_of_part(OMPI_COMM_TYPE_HOST);
  /* Each cache holds the one before it. */
  for (int type = OMPI_COMM_TYPE_L1CACHE, inner = thread; type <= OMPI_COMM_TYPE_L3CACHE; ++type) {
    const int size = size_of_part(type);
    if (size < inner || size > host) MPI_Abort(MPI_COMM_WORLD, type);
    inner = size;
  }
  printf("%d", thread);
  printf(" %d", size_of_part(OMPI_COMM_TYPE_CORE));
  printf(" %d", size_of_part(OMPI_COMM_TYPE_SOCKET));
  printf(" %d", size_of_part(OMPI_COMM_TYPE_NUMA));
  printf(" %d %d\n", host, size_of_part(OMPI_COMM_TYPE_CLUSTER));
  return MPI_Finalize();
}
