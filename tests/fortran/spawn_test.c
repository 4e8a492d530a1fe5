// The C half of spawn_test.f90: a profiler that only notes its arguments.

#include <mpi.h>
#include <stdio.h>
#include <string.h>

static char note[80];

static void add(const char* before, const char* text, const char* after) {
  const size_t used = strlen(note);
  snprintf(note + used, sizeof note - used, "%s%s%s", before, text, after);
}

static void add_command(const char* command, char** argv) {
  add("<", command, argv == MPI_ARGV_NULL ? "> no argv" : ">");
  for (; argv != MPI_ARGV_NULL && *argv != NULL; ++argv) add("[", *argv, "]");
}

void take_note_(char* text, size_t length) {
  memset(text, ' ', length);
  memcpy(text, note, strlen(note));
  note[0] = '\0';
}

#pragma GCC diagnostic ignored "-Wunused-parameter"

int MPI_Comm_spawn(const char* command, char* argv[], int maxprocs, MPI_Info info, int root,
                   MPI_Comm comm, MPI_Comm* intercomm, int errcodes[]) {
  add_command(command, argv);
  if (errcodes == MPI_ERRCODES_IGNORE) add(" ", "no codes", "");
  return MPI_SUCCESS;
}

int MPI_Comm_spawn_multiple(int count, char* commands[], char** argv[], const int maxprocs[],
                            const MPI_Info info[], int root, MPI_Comm comm, MPI_Comm* intercomm,
                            int errcodes[]) {
  int rank;
  MPI_Comm_rank(comm, &rank);
  for (int i = 0; rank == root && i < count; ++i) add_command(commands[i], argv[i]);
  return MPI_SUCCESS;
}
