/* Like calls.c, for the calls that start, join and lose processes, the tool interface, and what
 * only later versions of the other MPIs have. The argument chooses the part. */

#include <signal.h>
#include <string.h>

#include "check.h"

#ifdef OPEN_MPI
#include <mpi-ext.h>
#endif

static void child(MPI_Comm parent, const char* port) {
  int flag = 0, *number = NULL;
  MPI_Comm_get_attr(WORLD, MPI_APPNUM, &number, &flag);
  CHECK(flag && *number == rank);
  MPI_Reduce(&(int){rank + 1}, NULL, 1, MPI_INT, MPI_SUM, 0, parent);
  MPI_Comm_disconnect(&parent);
  MPI_Comm_connect(port, MPI_INFO_NULL, 0, WORLD, &parent);
  MPI_Comm_disconnect(&parent);
}

static void spawn(char* program) {
  char port[MPI_MAX_PORT_NAME] = "", found[MPI_MAX_PORT_NAME] = "";
  if (rank == 0) {
    MPI_Open_port(MPI_INFO_NULL, port);
    MPI_Publish_name("service", MPI_INFO_NULL, port);
    MPI_Lookup_name("service", MPI_INFO_NULL, found);
    CHECK(strcmp(port, found) == 0);
  }
  char* words[] = {port, NULL};
  int codes[2] = {-1, -1}, sum = 0, remote = 0;
  MPI_Comm children;
  MPI_Comm_spawn_multiple(2, (char*[]){program, program}, (char**[]){words, words}, (int[]){1, 1},
                          (MPI_Info[]){MPI_INFO_NULL, MPI_INFO_NULL}, 0, WORLD, &children, codes);
  MPI_Reduce(NULL, &sum, 1, MPI_INT, MPI_SUM, rank == 0 ? MPI_ROOT : MPI_PROC_NULL, children);
  CHECK(rank != 0 || (sum == 3 && codes[0] == MPI_SUCCESS && codes[1] == MPI_SUCCESS));
  MPI_Comm_disconnect(&children);
  MPI_Comm_accept(port, MPI_INFO_NULL, 0, WORLD, &children);
  MPI_Comm_remote_size(children, &remote);
  MPI_Comm_disconnect(&children);
  CHECK(remote == 2 && children == MPI_COMM_NULL);

  MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
  const int code = MPI_Comm_spawn("./absent", MPI_ARGV_NULL, 1, MPI_INFO_NULL, 0, MPI_COMM_SELF,
                                  &children, codes);
  CHECK(class_of(code) == MPI_ERR_SPAWN && class_of(codes[0]) == MPI_ERR_SPAWN);
}

static void tool_interface(void) {
  int level, index, verbosity, class, binding, scope, count;
  MPI_Datatype type;
  CHECK(MPI_T_cvar_get_num(&count) == MPI_T_ERR_NOT_INITIALIZED);
  MPI_T_init_thread(MPI_THREAD_MULTIPLE, &level);
  CHECK(level == MPI_THREAD_MULTIPLE);
  CHECK(MPI_T_cvar_get_index("absent", &index) == MPI_T_ERR_INVALID_NAME);
  MPI_T_cvar_get_index("deadlock.detect", &index);
  MPI_T_cvar_get_info(index, NULL, NULL, &verbosity, &type, NULL, NULL, NULL, &binding, &scope);
  CHECK(type == MPI_INT && binding == MPI_T_BIND_NO_OBJECT && scope == MPI_T_SCOPE_READONLY);
  CHECK(verbosity >= MPI_T_VERBOSITY_USER_BASIC && verbosity <= MPI_T_VERBOSITY_MPIDEV_ALL);

  MPI_T_pvar_session session;
  MPI_T_pvar_handle handle;
  unsigned long long sent = 0;
  CHECK(MPI_T_pvar_get_index("messages_sent", MPI_T_PVAR_CLASS_COUNTER, &index) == MPI_SUCCESS);
  MPI_T_pvar_get_info(index, NULL, NULL, NULL, &class, &type, NULL, NULL, NULL, NULL, NULL, NULL,
                      NULL);
  CHECK(class == MPI_T_PVAR_CLASS_COUNTER && type == MPI_UNSIGNED_LONG_LONG);
  MPI_T_pvar_session_create(&session);
  MPI_T_pvar_handle_alloc(session, index, NULL, &handle, &count);
  CHECK(MPI_T_pvar_start(session, MPI_T_PVAR_ALL_HANDLES) == MPI_SUCCESS);
  MPI_Sendrecv_replace(&count, 1, MPI_INT, (rank + 1) % size, 0, MPI_ANY_SOURCE, 0, WORLD,
                       MPI_STATUS_IGNORE);
  MPI_T_pvar_read(session, handle, &sent);
  MPI_T_pvar_session_free(&session);
  CHECK(sent == 1 && session == MPI_T_PVAR_SESSION_NULL);
  MPI_T_finalize();
}

#if defined(MPICH) || OMPI_MAJOR_VERSION >= 5
static void partitions(void) {
  const int previous = (rank + size - 1) % size;
  int mine[3] = {rank, rank, rank}, got[3], arrived = 0;
  MPI_Request requests[2];
  MPI_Status statuses[2];
  MPI_Psend_init(mine, 3, 1, MPI_INT, (rank + 1) % size, 4, WORLD, MPI_INFO_NULL, &requests[0]);
  MPI_Precv_init(got, 3, 1, MPI_INT, previous, 4, WORLD, MPI_INFO_NULL, &requests[1]);
  MPI_Startall(2, requests);
  MPI_Pready(1, requests[0]);
  MPI_Pready_list(2, (int[]){2, 0}, requests[0]);
  while (!arrived) MPI_Parrived(requests[1], 1, &arrived);
  MPI_Waitall(2, requests, statuses);
  CHECK(got[0] == previous && got[2] == previous && statuses[1].MPI_SOURCE == previous);
  MPI_Request_free(&requests[0]);
  MPI_Request_free(&requests[1]);
}

/* The numbers are given by their bits, since not every compiler has these types. */
static void add_ones(MPI_Datatype type, unsigned short one, unsigned short three) {
  MPI_Datatype copy, original;
  MPI_Allreduce(MPI_IN_PLACE, &one, 1, type, MPI_SUM, WORLD);
  MPI_Type_dup(type, &copy);
  MPI_Type_get_contents(copy, 0, 0, 1, NULL, NULL, &original);
  CHECK(one == three && original == type);
}

static void survive(void) {
  MPI_Comm rest;
  MPI_Group failed;
  int flag = 6 >> rank, count = 0;
  MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
  if (rank == 2) raise(SIGKILL);
  CHECK(class_of(MPI_Recv(&count, 1, MPI_INT, 2, 0, WORLD, MPI_STATUS_IGNORE)) ==
        MPIX_ERR_PROC_FAILED);
  MPIX_Comm_failure_ack(WORLD);
  MPIX_Comm_failure_get_acked(WORLD, &failed);
  MPI_Group_size(failed, &count);
  CHECK(MPIX_Comm_agree(WORLD, &flag) == MPI_SUCCESS && flag == 2 && count == 1);
  MPIX_Comm_shrink(WORLD, &rest);
  MPI_Comm_size(rest, &count);
  if (rank == 0) MPIX_Comm_revoke(rest);
  CHECK(count == 2 && class_of(MPI_Recv(&count, 1, MPI_INT, 1 - rank, 0, rest,
                                        MPI_STATUS_IGNORE)) == MPIX_ERR_REVOKED);
}

static void since_mpi_4(const char* part) {
  if (strcmp(part, "survive") == 0) survive();
  if (strcmp(part, "others") != 0) return;
  partitions();
  add_ones(MPIX_C_FLOAT16, 0x3c00, 0x4200);
#ifdef MPIX_BFLOAT16
  add_ones(MPIX_BFLOAT16, 0x3f80, 0x4040);
#endif
}
#else
static void since_mpi_4(const char* part) {}
#endif

int main(int argc, char** argv) {
  MPI_Comm parent;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(WORLD, &rank);
  MPI_Comm_size(WORLD, &size);
  MPI_Comm_get_parent(&parent);
  if (parent != MPI_COMM_NULL) child(parent, argv[1]);
  if (strcmp(argv[1], "spawn") == 0) spawn(argv[0]);
  if (strcmp(argv[1], "others") == 0) tool_interface();
  since_mpi_4(argv[1]);
  return finish();
}
