/* What the test programs in C share. */
#pragma once

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

#define CHECK(condition)                                 \
  do {                                                   \
    if (!(condition)) {                                  \
      printf("line %d: not %s\n", __LINE__, #condition); \
      exit(1);                                           \
    }                                                    \
  } while (0)

#define WORLD MPI_COMM_WORLD
static int rank, size;

static int class_of(int code) {
  int class = -1;
  MPI_Error_class(code, &class);
  return class;
}

/* Prints the first word of the library's name. */
static int finish(void) {
  int length;
  char version[MPI_MAX_LIBRARY_VERSION_STRING];
  MPI_Get_library_version(version, &length);
  MPI_Finalize();
  printf("%.7s\n", version);
  return 0;
}
