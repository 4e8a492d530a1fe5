// With the progress thread, a long message arrives while its sender stays outside MPI. The sender
// comes back only on the receiver's signal, so without the thread this hangs.

#include <mpi.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int main(void) {
  enum { kBytes = 64 << 20 };
  sigset_t arrived;
  sigemptyset(&arrived);
  sigaddset(&arrived, SIGUSR1);
  sigprocmask(SIG_BLOCK, &arrived, NULL);

  int rank = 0;
  int sender = getpid();
  char* data = calloc(kBytes, 1);
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Bcast(&sender, 1, MPI_INT, 0, MPI_COMM_WORLD);
  if (rank == 0) {
    MPI_Request request;
    int number = 0;
    memset(data, 7, kBytes);
    MPI_Isend(data, kBytes, MPI_BYTE, 1, 0, MPI_COMM_WORLD, &request);
    sigwait(&arrived, &number);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  } else {
    MPI_Recv(data, kBytes, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    kill(sender, SIGUSR1);
  }
  const int whole = data[0] == 7 && data[kBytes - 1] == 7;
  free(data);
  MPI_Finalize();
  return whole ? 0 : 1;
}
