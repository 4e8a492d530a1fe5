// Rank 0 sends rank 1 a text that is easy to find in a capture. Rank 1 says whether it came, how
// many bytes of its buffer hold anything else, and whether OpenSSL was loaded.
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

enum { kSize = 1 << 20 };
static const char kMark[] = "for rank 1 only";
static char text[kSize];

int main(void) {
  MPI_Init(NULL, NULL);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank == 0) {
    for (size_t i = 0; i < kSize; ++i) text[i] = kMark[i % (sizeof kMark - 1)];
    // Rank 0 must not fail first, or the job could end before rank 1 has spoken.
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    if (MPI_Ssend(text, kSize, MPI_CHAR, 1, 0, MPI_COMM_WORLD) != MPI_SUCCESS) pause();
  } else {
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    const int code = MPI_Recv(text, kSize, MPI_CHAR, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    int wrong = 0;
    for (size_t i = 0; i < kSize; ++i) {
      const int untouched = code != MPI_SUCCESS && text[i] == 0;
      wrong += !untouched && text[i] != kMark[i % (sizeof kMark - 1)];
    }
    printf("%s, %d wrong, OpenSSL %s\n", code == MPI_SUCCESS ? "received" : "failed", wrong,
           dlopen("libssl.so.3", RTLD_LAZY | RTLD_NOLOAD) != NULL ? "loaded" : "not loaded");
    fflush(stdout);
    if (code != MPI_SUCCESS) return 3;
  }
  MPI_Finalize();
}
