#pragma once

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// This process's memory, with its share of what it shares.
static long proportional_kib(void) {
  static const char label[] = "Pss:";
  FILE* file = fopen("/proc/self/smaps_rollup", "r");
  char line[256];
  while (file != NULL && fgets(line, sizeof line, file) != NULL) {
    if (strncmp(line, label, strlen(label)) != 0) continue;
    fclose(file);
    return strtol(line + strlen(label), NULL, 10);
  }
  fputs("cannot read Pss from /proc/self/smaps_rollup\n", stderr);
  return MPI_Abort(MPI_COMM_WORLD, 1);
}
