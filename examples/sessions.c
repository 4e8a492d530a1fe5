// A library that uses MPI through a session of its own, so that its callers need no MPI_Init.
//
//   minirun -np 4 sessions

#include <mpi.h>
#include <stdio.h>

// Adds up one number from each process of a set.
static int sum_over(const char* process_set, int number) {
  MPI_Session session;
  MPI_Group group;
  MPI_Comm comm;
  MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
  MPI_Group_from_session_pset(session, process_set, &group);
  MPI_Comm_create_from_group(group, "org.example.sum", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
  MPI_Allreduce(MPI_IN_PLACE, &number, 1, MPI_INT, MPI_SUM, comm);
  MPI_Comm_free(&comm);
  MPI_Group_free(&group);
  MPI_Session_finalize(&session);
  return number;
}

int main(void) {
  const int processes = sum_over("mpi://WORLD", 1);
  const int alone = sum_over("mpi://SELF", 1);
  const int pairs = sum_over("mpi://WORLD", processes);
  printf("one of %d processes, which make %d ordered pairs\n", processes, pairs);
  return alone != 1 || pairs != processes * processes;
}
