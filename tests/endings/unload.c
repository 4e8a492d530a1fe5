/* Loads the library named by the first argument, uses it, unloads it, and goes on. The second says
 * how it is used: "world" or "session". */

#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>
#include <string.h>

#define CALL(name) ((__typeof__(&name))dlsym(library, #name))

int main(int argc, char** argv) {
  int failed = 0;
  if (argc < 3) return 2;
  for (int round = 0; round < 2; ++round) {
    void* library = dlopen(argv[1], RTLD_NOW);
    if (library == NULL) return puts(dlerror()), 2;
    if (strcmp(argv[2], "world") == 0 && round == 0) {
      failed |= CALL(MPI_Init)(NULL, NULL);
      failed |= CALL(MPI_Barrier)(MPI_COMM_WORLD);
      failed |= CALL(MPI_Finalize)();
    } else {
      MPI_Session session;
      failed |= CALL(MPI_Session_init)(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
      failed |= CALL(MPI_Session_finalize)(&session);
    }
    failed |= dlclose(library);
  }
  return failed;
}
