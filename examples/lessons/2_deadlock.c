// Lesson 2: a deadlock that depends on the size of a message. See README.md in this folder.
// prints: rank 0 got 3

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char** argv) {
  int rank = 0;
  int size = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  const int count = argc > 1 ? (int)strtol(argv[1], NULL, 10) : 1;
  int* numbers = calloc(count, sizeof(int));
  numbers[0] = rank;

  // Everyone sends first. That works only while the library keeps the message for us.
  MPI_Send(numbers, count, MPI_INT, (rank + 1) % size, 0, MPI_COMM_WORLD);
  MPI_Recv(numbers, count, MPI_INT, (rank + size - 1) % size, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);

  printf("rank %d got %d\n", rank, numbers[0]);
  free(numbers);
  return MPI_Finalize();
}
