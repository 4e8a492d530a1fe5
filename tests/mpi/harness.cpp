#include "harness.hpp"

#include <cstdio>
#include <cstdlib>
#include <string>
#include <string_view>
#include <vector>

#include "../support/asleep.hpp"

namespace harness {
namespace {

struct Registered {
  std::string_view file;
  std::string_view name;
  void (*body)();
};

std::vector<Registered>& cases() {
  static std::vector<Registered> all;
  return all;
}

int returning_depth = 0;

void set_handlers(MPI_Errhandler handler) {
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
  MPI_Comm_set_errhandler(MPI_COMM_SELF, handler);
}

}  // namespace

Case::Case(const char* file, const char* name, void (*body)()) {
  cases().push_back({file, name, body});
}

int rank() {
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  return rank;
}

int size() {
  int size = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  return size;
}

std::vector<int> process_ids() {
  const int own = ::getpid();
  std::vector<int> all(size());
  MPI_Allgather(&own, 1, MPI_INT, all.data(), 1, MPI_INT, MPI_COMM_WORLD);
  return all;
}

void await_asleep(const std::vector<int>& processes) { minimpi::testing::await_asleep(processes); }

void fail(const char* file, int line, const char* what) {
  std::fprintf(stderr, "%s:%d: rank %d of %d: failed: %s\n", file, line, rank(), size(), what);
  MPI_Abort(MPI_COMM_WORLD, 1);
  std::abort();
}

void fail(const char* file, int line, const char* what, long double left, long double right) {
  std::fprintf(stderr, "%s:%d: %.20Lg is not %.20Lg\n", file, line, left, right);
  fail(file, line, what);
}

ErrorsReturn::ErrorsReturn() {
  if (returning_depth++ == 0) set_handlers(MPI_ERRORS_RETURN);
}

ErrorsReturn::~ErrorsReturn() {
  if (--returning_depth == 0) set_handlers(MPI_ERRORS_ARE_FATAL);
}

int error_class(int code) {
  int result = 0;
  MPI_Error_class(code, &result);
  return result;
}

}  // namespace harness

int main(int argc, char** argv) {
  if (argc < 2) {
    std::fprintf(stderr, "usage: %s SUITE [CASE]\n", argv[0]);
    return 2;
  }
  const std::string file = std::string("/") + argv[1] + "_test.cpp";
  int provided = 0;
  MPI_Init_thread(&argc, &argv,
                  file.ends_with("threads_test.cpp") ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE,
                  &provided);
  int ran = 0;
  for (const auto& each : harness::cases()) {
    if (!each.file.ends_with(file) || (argc > 2 && each.name != argv[2])) continue;
    if (harness::rank() == 0) std::printf("%s\n", each.name.data());
    each.body();
    // Keeps one case's wildcard receives away from the next case's messages.
    MPI_Barrier(MPI_COMM_WORLD);
    ++ran;
  }
  CHECK(ran > 0);
  MPI_Finalize();
}
