// Has memory run out at each allocation of some calls in turn. Every call must then succeed or
// return MPI_ERR_NO_MEM, and work again once there is memory. It runs as a job of one rank.

#include <mpi.h>

#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <new>

namespace {

// How many more allocations of this thread succeed; all of them if it is negative.
thread_local long allowed = -1;

void* allocate(std::size_t size, std::size_t alignment) {
  void* block = nullptr;
  if (allowed == 0 || posix_memalign(&block, alignment, size) != 0) throw std::bad_alloc();
  if (allowed > 0) --allowed;
  return block;
}

int failures = 0;

template <class Calls>
void starve(const char* name, Calls calls) {
  for (long limit = 0;; ++limit) {
    allowed = limit;
    const int code = calls();
    allowed = -1;
    if (code == MPI_SUCCESS && limit != 0) return;
    if (code == MPI_ERR_NO_MEM) continue;
    std::printf("%s returned %d after %ld allocations\n", name, code, limit);
    ++failures;
    return;
  }
}
#define STARVE(...) starve(#__VA_ARGS__, [&] { return __VA_ARGS__; })

void ignore_error(MPI_Comm*, int*, ...) {}
void keep_right(void*, void*, int*, MPI_Datatype*) {}

}  // namespace

void* operator new(std::size_t size) { return allocate(size, alignof(std::max_align_t)); }
void* operator new(std::size_t size, std::align_val_t alignment) {
  return allocate(size, static_cast<std::size_t>(alignment));
}
void operator delete(void* block) noexcept { std::free(block); }
void operator delete(void* block, std::size_t) noexcept { std::free(block); }
void operator delete(void* block, std::align_val_t) noexcept { std::free(block); }
void operator delete(void* block, std::size_t, std::align_val_t) noexcept { std::free(block); }

int main() {
  MPI_Init(nullptr, nullptr);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);

  MPI_Info info;
  STARVE(MPI_Info_create(&info));
  STARVE(MPI_Info_set(info, "coll.allreduce.algorithm", "ring"));
  MPI_Comm comm;
  STARVE(MPI_Comm_dup_with_info(MPI_COMM_WORLD, info, &comm));
  MPI_Comm other;
  STARVE(MPI_Comm_split(comm, 0, 0, &other));
  int one = 1;
  int zero = 0;
  STARVE(MPI_Cart_create(comm, 1, &one, &zero, 0, &other));
  MPI_Group group;
  STARVE(MPI_Comm_group(comm, &group));
  STARVE(MPI_Comm_create_group(comm, group, 0, &other));
  int key = 0;
  STARVE(MPI_Comm_create_keyval(MPI_COMM_DUP_FN, MPI_COMM_NULL_DELETE_FN, &key, nullptr));
  STARVE(MPI_Comm_set_attr(comm, key, nullptr));
  STARVE(MPI_Comm_dup(comm, &other));
  STARVE(MPI_Add_error_class(&key));
  MPI_Errhandler handler;
  STARVE(MPI_Comm_create_errhandler(ignore_error, &handler));
  MPI_Comm_set_errhandler(comm, handler);
  MPI_Session session;
  STARVE(MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &session));
  MPI_Session_finalize(&session);
  MPI_Datatype type;
  STARVE(MPI_Type_vector(1000, 1, 2, MPI_INT, &type));
  MPI_Type_commit(&type);
  MPI_Op op;
  STARVE(MPI_Op_create(keep_right, 0, &op));

  static int in[2000] = {7};
  static int out[2000];
  STARVE(MPI_Allreduce(in, out, 1, type, op, comm));
  STARVE(MPI_Reduce_local(in, out, 1, type, op));
  MPI_Request request;
  STARVE(MPI_Ialltoallv(in, &one, &zero, type, out, &one, &zero, type, comm, &request));
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  STARVE(MPI_Send_init(in, 1, type, 0, 0, comm, &request));
  STARVE(MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0));
  MPI_Finalize();
  return failures != 0 || out[0] != 7;
}
