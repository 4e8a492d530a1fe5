/* Built with Open MPI's or MPICH's header and library, and run on 3 ranks of minimpi. It passes
 * each kind of argument that must be converted, and checks it against the header's own constants.
 */

#include <stdint.h>
#include <string.h>

#include "check.h"

static void messages(void) {
  const int next = (rank + 1) % size, previous = (rank + size - 1) % size;
  int got[2] = {-1, -1}, count = -1, flag = 0;
  MPI_Status status = {.MPI_ERROR = 12345};
  MPI_Sendrecv(&rank, 1, MPI_INT, next, 7, got, 2, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD,
               &status);
  MPI_Get_count(&status, MPI_INT, &count);
  CHECK(got[0] == previous && status.MPI_SOURCE == previous && status.MPI_TAG == 7 && count == 1);
  CHECK(status.MPI_ERROR == 12345);
  MPI_Barrier(WORLD);

  MPI_Recv(got, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD, &status);
  CHECK(status.MPI_SOURCE == MPI_PROC_NULL && status.MPI_TAG == MPI_ANY_TAG);
  MPI_Message message;
  MPI_Mprobe(MPI_PROC_NULL, 0, WORLD, &message, MPI_STATUS_IGNORE);
  CHECK(message == MPI_MESSAGE_NO_PROC);
  MPI_Mrecv(got, 1, MPI_INT, &message, MPI_STATUS_IGNORE);
  CHECK(message == MPI_MESSAGE_NULL);

  MPI_Request request;
  MPI_Irecv(got, 1, MPI_INT, rank, 99, WORLD, &request);
  MPI_Cancel(&request);
  MPI_Wait(&request, &status);
  MPI_Test_cancelled(&status, &flag);
  CHECK(flag && request == MPI_REQUEST_NULL);

  MPI_Count elements = 0;
  MPI_Status_set_elements_x(&status, MPI_BYTE, (MPI_Count)5 << 32);
  MPI_Get_elements_x(&status, MPI_BYTE, &elements);
  MPI_Test_cancelled(&status, &flag);
  CHECK(elements == (MPI_Count)5 << 32 && flag);
}

/* More than fit the library's own arrays. */
static void many_requests(void) {
  enum { kCount = 5000 };
  static MPI_Request requests[kCount];
  static MPI_Status statuses[kCount];
  static int got[kCount], indices[kCount];
  for (int i = 0; i < kCount; ++i)
    MPI_Irecv(&got[i], 1, MPI_INT, 0, i, MPI_COMM_SELF, &requests[i]);
  int last = kCount - 1, done = 0;
  MPI_Send(&last, 1, MPI_INT, 0, last, MPI_COMM_SELF);
  MPI_Waitsome(kCount, requests, &done, indices, statuses);
  CHECK(done == 1 && indices[0] == last && statuses[0].MPI_TAG == last);
  CHECK(requests[last] == MPI_REQUEST_NULL && requests[0] != MPI_REQUEST_NULL);
  for (int i = 0; i < last; ++i) MPI_Send(&i, 1, MPI_INT, 0, i, MPI_COMM_SELF);
  MPI_Waitall(kCount, requests, statuses);
  for (int i = 0; i < last; ++i) {
    CHECK(got[i] == i && statuses[i].MPI_TAG == i && requests[i] == MPI_REQUEST_NULL);
  }
  CHECK(statuses[last].MPI_SOURCE == MPI_ANY_SOURCE);
}

static void buffered_send(void) {
  static char room[sizeof(int) + MPI_BSEND_OVERHEAD];
  void* address = NULL;
  int got = -1, bytes = 0;
  MPI_Buffer_attach(room, sizeof room);
  MPI_Bsend(&rank, 1, MPI_INT, rank, 0, WORLD);
  MPI_Recv(&got, 1, MPI_INT, rank, 0, WORLD, MPI_STATUS_IGNORE);
  MPI_Buffer_detach(&address, &bytes);
  CHECK(got == rank && address == room && bytes == sizeof room);
}

static MPI_Datatype reduced_type;

static void add(void* in, void* inout, int* length, MPI_Datatype* type) {
  CHECK(*type == reduced_type);
  for (int i = 0; i < *length; ++i) ((int*)inout)[i] += ((int*)in)[i];
}

static void collectives(void) {
  int value = rank + 1, all[3] = {0};
  MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, WORLD);
  CHECK(value == 6);
  struct {
    double value;
    int rank;
  } best = {-rank, rank};
  MPI_Allreduce(MPI_IN_PLACE, &best, 1, MPI_DOUBLE_INT, MPI_MINLOC, WORLD);
  CHECK(best.rank == 2);
  /* Only the root's receive type counts. */
  MPI_Gather(&rank, 1, MPI_INT, all, 1, rank == 0 ? MPI_INT : (MPI_Datatype)0xbad000, 0, WORLD);
  CHECK(rank != 0 || all[2] == 2);

  MPI_Datatype types[2] = {MPI_INT};
  MPI_Type_dup(MPI_INT, &types[1]);
  for (int i = 0; i < 2; ++i) {
    MPI_Op op;
    MPI_Request request;
    reduced_type = types[i];
    MPI_Op_create(add, 1, &op);
    MPI_Iallreduce(&rank, &value, 1, types[i], op, WORLD, &request);
    MPI_Op_free(&op);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK(value == 3 && op == MPI_OP_NULL);
  }

  const int mine[3] = {rank, rank, rank}, ones[3] = {1, 1, 1}, offsets[3] = {0, 4, 8};
  const MPI_Datatype mixed[3] = {MPI_INT, types[1], MPI_INT};
  MPI_Request request;
  MPI_Ialltoallw(mine, ones, offsets, mixed, all, ones, offsets, mixed, WORLD, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  CHECK(all[1] == 1 && all[2] == 2);
  MPI_Type_free(&types[1]);
}

static void communicators(void) {
  MPI_Comm part, both, line, graph;
  int result, value = rank, source, destination;
  MPI_Comm_split_type(MPI_COMM_SELF, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &part);
  MPI_Comm_compare(part, MPI_COMM_SELF, &result);
  CHECK(result == MPI_CONGRUENT && MPI_Comm_f2c(MPI_Comm_c2f(part)) == part);
  MPI_Comm_free(&part);
  CHECK(part == MPI_COMM_NULL);

  MPI_Comm_split(WORLD, rank == 2, 0, &part);
  MPI_Intercomm_create(part, 0, WORLD, rank == 2 ? 0 : 2, 5, &both);
  MPI_Bcast(&value, 1, MPI_INT, (int[]){MPI_PROC_NULL, MPI_ROOT, 1}[rank], both);
  CHECK(value == (rank == 0 ? 0 : 1));

  MPI_Cart_create(WORLD, 1, &size, (int[]){0}, 0, &line);
  MPI_Cart_shift(line, 0, 1, &source, &destination);
  MPI_Topo_test(line, &result);
  CHECK(result == MPI_CART && source == (rank == 0 ? MPI_PROC_NULL : rank - 1));
  MPI_Dist_graph_create_adjacent(WORLD, 1, &rank, MPI_UNWEIGHTED, 1, &rank, MPI_UNWEIGHTED,
                                 MPI_INFO_NULL, 0, &graph);
  MPI_Dist_graph_neighbors_count(graph, &source, &destination, &result);
  CHECK(!result);

  MPI_Group world, self;
  int ranks[3];
  MPI_Comm_group(WORLD, &world);
  MPI_Comm_group(MPI_COMM_SELF, &self);
  MPI_Group_translate_ranks(world, 3, (int[]){rank, MPI_PROC_NULL, (rank + 1) % size}, self, ranks);
  CHECK(ranks[0] == 0 && ranks[1] == MPI_PROC_NULL && ranks[2] == MPI_UNDEFINED);
}

static void datatypes(void) {
  MPI_Datatype type, parts[2];
  int integers[12], counts[3], combiner;
  MPI_Type_create_darray(
      1, 0, 2, (int[]){4, 4}, (int[]){MPI_DISTRIBUTE_CYCLIC, MPI_DISTRIBUTE_NONE},
      (int[]){2, MPI_DISTRIBUTE_DFLT_DARG}, (int[]){1, 1}, MPI_ORDER_FORTRAN, MPI_FLOAT, &type);
  MPI_Type_get_envelope(type, &counts[0], &counts[1], &counts[2], &combiner);
  MPI_Type_get_contents(type, 12, 0, 1, integers, NULL, parts);
  CHECK(combiner == MPI_COMBINER_DARRAY && parts[0] == MPI_FLOAT);
  CHECK(integers[5] == MPI_DISTRIBUTE_CYCLIC && integers[6] == MPI_DISTRIBUTE_NONE);
  CHECK(integers[7] == 2 && integers[8] == MPI_DISTRIBUTE_DFLT_DARG &&
        integers[11] == MPI_ORDER_FORTRAN);
  MPI_Type_match_size(MPI_TYPECLASS_REAL, 8, &type);
  CHECK(type == MPI_REAL8 || type == MPI_DOUBLE_PRECISION || type == MPI_DOUBLE);

#ifdef MPICH /* Open MPI's header has dropped these */
  MPI_Aint extent = 0;
  MPI_Type_struct(2, (int[]){1, 1}, (MPI_Aint[]){0, 24}, (MPI_Datatype[]){MPI_INT, MPI_UB}, &type);
  MPI_Type_extent(type, &extent);
  CHECK(extent == 24);
#endif
}

static int forget(MPI_Comm comm, int key, void* value, void* state) {
  *(MPI_Comm*)state = comm;
  return value == &rank && key != MPI_KEYVAL_INVALID ? MPI_SUCCESS : MPI_ERR_ARG;
}

static void attributes(void) {
  MPI_Comm first, second, deleted = MPI_COMM_NULL;
  int key, flag, *value;
  MPI_Comm_create_keyval(MPI_COMM_DUP_FN, forget, &key, &deleted);
  MPI_Comm_dup(WORLD, &first);
  MPI_Comm_set_attr(first, key, &rank);
  MPI_Comm_dup(first, &second);
  MPI_Comm_get_attr(second, key, &value, &flag);
  MPI_Comm_delete_attr(second, key);
  MPI_Comm_free_keyval(&key);
  CHECK(flag && value == &rank && deleted == second && key == MPI_KEYVAL_INVALID);
  MPI_Comm_get_attr(WORLD, MPI_TAG_UB, &value, &flag);
  CHECK(flag && *value >= 32767);
  MPI_Comm_get_attr(WORLD, MPI_HOST, &value, &flag);
  CHECK(flag && *value == MPI_PROC_NULL);
}

static MPI_Comm failed_comm;
static int failed_class;

static void note_failure(MPI_Comm* comm, int* code, ...) {
  failed_comm = *comm;
  failed_class = class_of(*code);
}

static void errors(void) {
  MPI_Comm comm;
  MPI_Errhandler handler;
  MPI_Comm_dup(WORLD, &comm);
  MPI_Comm_create_errhandler(note_failure, &handler);
  MPI_Comm_set_errhandler(comm, handler);
  MPI_Errhandler_free(&handler);
  CHECK(class_of(MPI_Bcast(&rank, 1, MPI_INT, size, comm)) == MPI_ERR_ROOT);
  CHECK(failed_comm == comm && failed_class == MPI_ERR_ROOT);
  /* Whatever is no constant in this ABI is an error, though it may be one in the standard's. */
  for (int to = -5; to < 0; ++to) {
    CHECK(class_of(MPI_Send(&rank, 1, MPI_INT, to, 0, comm)) ==
          (to == MPI_PROC_NULL ? MPI_SUCCESS : MPI_ERR_RANK));
  }
  CHECK(class_of(MPI_Send(&rank, 1, MPI_DATATYPE_NULL, 0, 0, comm)) == MPI_ERR_TYPE);

  int class, code, length, flag, *last;
  MPI_Add_error_class(&class);
  MPI_Add_error_code(class, &code);
  MPI_Comm_get_attr(WORLD, MPI_LASTUSEDCODE, &last, &flag);
  CHECK(class > MPI_ERR_LASTCODE && class_of(code) == class && *last >= class);
  struct {
    char text[MPI_MAX_ERROR_STRING], after;
  } result = {.after = '!'};
  char text[500] = {0};
  MPI_Add_error_string(code, memset(text, 'x', sizeof text - 1));
  MPI_Error_string(code, result.text, &length);
  CHECK(length > 250 && length == (int)strlen(result.text) && result.after == '!');
}

static int query(void* state, MPI_Status* status) {
  status->MPI_SOURCE = MPI_PROC_NULL;
  status->MPI_TAG = *(int*)state;
  MPI_Status_set_cancelled(status, 0);
  return MPI_Status_set_elements(status, MPI_DOUBLE, 3);
}
static int release(void* state) { return *(int*)state = MPI_SUCCESS; }
static int cancel(void* state, int complete) { return MPI_SUCCESS; }

static void generalized_request(void) {
  MPI_Request request;
  MPI_Status status;
  int tag = 17, count;
  MPI_Grequest_start(query, release, cancel, &tag, &request);
  MPI_Grequest_complete(request);
  MPI_Wait(&request, &status);
  MPI_Get_count(&status, MPI_DOUBLE, &count);
  CHECK(status.MPI_SOURCE == MPI_PROC_NULL && status.MPI_TAG == 17 && count == 3 && tag == 0);
}

static void windows(void) {
  MPI_Win win;
  int *memory, *flavor, flag;
  MPI_Win_allocate(sizeof(int), sizeof(int), MPI_INFO_NULL, WORLD, &memory, &win);
  MPI_Win_get_attr(win, MPI_WIN_CREATE_FLAVOR, &flavor, &flag);
  CHECK(flag && *flavor == MPI_WIN_FLAVOR_ALLOCATE);
  *memory = 0;
  MPI_Win_fence(MPI_MODE_NOPRECEDE, win);
  MPI_Accumulate(&size, 1, MPI_INT, 0, 0, 1, MPI_INT, MPI_SUM, win);
  MPI_Put(&size, 1, MPI_INT, MPI_PROC_NULL, 0, 1, MPI_INT, win);
  MPI_Win_fence(MPI_MODE_NOSUCCEED | MPI_MODE_NOSTORE, win);
  MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, win);
  MPI_Get(&flag, 1, MPI_INT, 0, 0, 1, MPI_INT, win);
  MPI_Win_unlock(0, win);
  MPI_Win_free(&win);
  CHECK(flag == 9 && win == MPI_WIN_NULL);
}

static void files(void) {
  const int mode = MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE;
  MPI_File file;
  MPI_Status status;
  int value, count;
  CHECK(class_of(MPI_File_open(WORLD, "absent", MPI_MODE_RDONLY, MPI_INFO_NULL, &file)) ==
        MPI_ERR_NO_SUCH_FILE);
  MPI_File_open(WORLD, "numbers", mode, MPI_INFO_NULL, &file);
  MPI_File_get_amode(file, &value);
  CHECK(value == mode && MPI_File_f2c(MPI_File_c2f(file)) == file);
  MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "native", MPI_INFO_NULL);
  MPI_File_write_at_all(file, rank, &rank, 1, MPI_INT, MPI_STATUS_IGNORE);
  MPI_File_sync(file);
  MPI_Barrier(WORLD);
  MPI_File_seek(file, -1, MPI_SEEK_END);
  MPI_File_read(file, &value, 1, MPI_INT, &status);
  MPI_Get_count(&status, MPI_INT, &count);
  MPI_File_close(&file);
  CHECK(value == 2 && count == 1 && file == MPI_FILE_NULL);
}

/* With an argument, it does only what that names. */
int main(int argc, char** argv) {
  int level;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &level);
  MPI_Comm_rank(WORLD, &rank);
  MPI_Comm_size(WORLD, &size);
  const char* only = argc > 1 ? argv[1] : "";
  if (strcmp(only, "abort") == 0) MPI_Abort(WORLD, 7);
  if (strcmp(only, "deadlock") == 0) MPI_Ssend(&rank, 1, MPI_INT, (rank + 1) % size, 0, WORLD);
  if (strcmp(only, "mismatch") == 0)
    MPI_Bcast(&level, 1, rank == 0 ? MPI_INT : MPI_FLOAT, 0, WORLD);
  CHECK(size == 3 && level >= MPI_THREAD_FUNNELED && level <= MPI_THREAD_MULTIPLE);
  messages();
  collectives();
  if (argc == 1) {
    many_requests();
    buffered_send();
    communicators();
    datatypes();
    attributes();
    errors();
    generalized_request();
    windows();
    files();
  }
  return finish();
}
