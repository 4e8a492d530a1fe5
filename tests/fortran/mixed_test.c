// The C half of mixed_test.f90.

#include <mpi.h>
#include <stddef.h>

static int barriers;

int MPI_Barrier(MPI_Comm comm) {
  ++barriers;
  return PMPI_Barrier(comm);
}

int c_barriers_seen(void) { return barriers; }

void c_duplicate(const MPI_Fint* comm, MPI_Fint* copy) {
  MPI_Comm made;
  MPI_Comm_dup(MPI_Comm_f2c(*comm), &made);
  *copy = MPI_Comm_c2f(made);
}

MPI_Aint c_read_attribute(const MPI_Fint* comm, int key) {
  MPI_Aint* value;
  int found;
  MPI_Comm_get_attr(MPI_Comm_f2c(*comm), key, &value, &found);
  return found ? *value : 0;
}

void* c_set_attribute(const MPI_Fint* comm, int key) {
  static MPI_Aint value = 1234;
  MPI_Comm_set_attr(MPI_Comm_f2c(*comm), key, &value);
  return &value;
}

int c_make_key(void) {
  int key;
  MPI_Comm_create_keyval(MPI_COMM_DUP_FN, MPI_COMM_NULL_DELETE_FN, &key, NULL);
  return key;
}

void c_wait(MPI_Fint* request, MPI_F08_status* result) {
  MPI_Request handle = MPI_Request_f2c(*request);
  MPI_Status status;
  MPI_Wait(&handle, &status);
  *request = MPI_Request_c2f(handle);
  if (result != MPI_F08_STATUS_IGNORE) MPI_Status_c2f08(&status, result);
}

void c_send_to_no_rank(const MPI_Fint* comm) {
  MPI_Send(NULL, 0, MPI_INT, 99, 0, MPI_Comm_f2c(*comm));
}
