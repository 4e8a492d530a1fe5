#pragma once

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static long kib_in(const char* path, const char* label) {
  FILE* file = fopen(path, "r");
  char line[256];
  while (file != NULL && fgets(line, sizeof line, file) != NULL) {
    if (strncmp(line, label, strlen(label)) != 0) continue;
    fclose(file);
    return strtol(line + strlen(label), NULL, 10);
  }
  fprintf(stderr, "cannot read %s from %s\n", label, path);
  return MPI_Abort(MPI_COMM_WORLD, 1);
}

// This process's memory, with its share of what it shares, and its page tables.
static long proportional_kib(void) {
  return kib_in("/proc/self/smaps_rollup", "Pss:") + kib_in("/proc/self/status", "VmPTE:");
}
