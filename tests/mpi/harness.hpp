#pragma once

#include <mpi.h>

#include <type_traits>
#include <vector>

// Tests that are plain MPI programs. Each <name>_test.cpp in this folder is a suite: every rank of
// one job runs its cases in order, between MPI_Init and MPI_Finalize. To run one by hand:
//
//   minirun -np 4 tests/bin/mpi_test <name> [<case>]
//
// MPI_COMM_WORLD and MPI_COMM_SELF have their default, fatal handlers, so calls need no checking.
namespace harness {

struct Case {
  Case(const char* file, const char* name, void (*body)());
};

// In MPI_COMM_WORLD.
int rank();
int size();

// A collective that gives each rank's process.
std::vector<int> process_ids();
// Makes no MPI call, and returns once all other threads of these processes sleep.
void await_asleep(const std::vector<int>& processes);

// Names the place and the rank, and aborts the job.
[[noreturn]] void fail(const char* file, int line, const char* what);
[[noreturn]] void fail(const char* file, int line, const char* what, long double left,
                       long double right);

template <class Left, class Right>
void check_equal(const Left& left, const Right& right, const char* file, int line,
                 const char* what) {
  if constexpr (std::is_arithmetic_v<Left> && std::is_arithmetic_v<Right>) {
    const auto first = static_cast<long double>(left);
    const auto second = static_cast<long double>(right);
    if (first != second) fail(file, line, what, first, second);
  } else if (!(left == right)) {
    fail(file, line, what);
  }
}

// While it lives, errors on MPI_COMM_WORLD, on MPI_COMM_SELF and without a communicator return.
// Communicators made meanwhile inherit that.
struct ErrorsReturn {
  ErrorsReturn();
  ~ErrorsReturn();
};

int error_class(int code);

}  // namespace harness

#define MPI_CASE(name)                                            \
  static void name();                                             \
  static const harness::Case name##_case(__FILE__, #name, &name); \
  static void name()

#define CHECK(...) ((__VA_ARGS__) ? void() : harness::fail(__FILE__, __LINE__, #__VA_ARGS__))
#define CHECK_EQ(left, ...) \
  harness::check_equal(left, __VA_ARGS__, __FILE__, __LINE__, #left " == " #__VA_ARGS__)
// The call must return an error of this class.
#define CHECK_ERROR(expected, ...) \
  CHECK_EQ(harness::error_class((harness::ErrorsReturn(), __VA_ARGS__)), expected)
