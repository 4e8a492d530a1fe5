// Every rank exchanges 4 KiB with every other, by messages and by a collective. Rank 0 then prints
// the mean KiB that a rank holds, page tables included, and the mean KiB that it maps.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

static long kib_of(const char* path, const char* label) {
  FILE* file = fopen(path, "r");
  char line[256];
  while (fgets(line, sizeof line, file) != NULL && strncmp(line, label, strlen(label)) != 0) {
  }
  fclose(file);
  return strtol(line + strlen(label), NULL, 10);
}

int main(int argc, char** argv) {
  enum { kBlock = 4096 };
  int rank = 0;
  int size = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  const size_t bytes = (size_t)size * kBlock;
  char* out = mmap(NULL, 2 * bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  char* in = out + bytes;
  memset(out, rank, bytes);
  if (strcmp(argv[1], "alltoall") == 0) {
    MPI_Alltoall(out, kBlock, MPI_BYTE, in, kBlock, MPI_BYTE, MPI_COMM_WORLD);
  } else {
    MPI_Request* requests = malloc(2 * (size_t)size * sizeof *requests);
    for (size_t peer = 0; peer < (size_t)size; ++peer) {
      MPI_Irecv(in + peer * kBlock, kBlock, MPI_BYTE, (int)peer, 0, MPI_COMM_WORLD,
                &requests[2 * peer]);
      MPI_Isend(out + peer * kBlock, kBlock, MPI_BYTE, (int)peer, 0, MPI_COMM_WORLD,
                &requests[2 * peer + 1]);
    }
    MPI_Waitall(2 * size, requests, MPI_STATUSES_IGNORE);
    free(requests);
  }
  int wrong = 0;
  for (size_t at = 0; at < bytes; ++at) wrong |= in[at] != (char)(at / kBlock);
  munmap(out, 2 * bytes);

  MPI_Barrier(MPI_COMM_WORLD);
  long kib[2] = {kib_of("/proc/self/smaps_rollup", "Pss:") + kib_of("/proc/self/status", "VmPTE:"),
                 kib_of("/proc/self/status", "VmSize:")};
  MPI_Allreduce(MPI_IN_PLACE, kib, 2, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
  if (rank == 0) printf("%ld %ld\n", kib[0] / size, kib[1] / size);
  MPI_Finalize();
  return wrong;
}
