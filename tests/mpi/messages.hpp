#pragma once

#include <numeric>
#include <vector>

#include "harness.hpp"

// What the point-to-point suites share.
namespace messages {

using Ints = std::vector<int>;

// Counts that take every path: none, one frame, several frames, and rendezvous on both transports.
inline constexpr int kLarge = 300'000;
inline constexpr int kCounts[] = {0, 1, 5000, kLarge};

inline int next() { return (harness::rank() + 1) % harness::size(); }
inline int previous() { return (harness::rank() + harness::size() - 1) % harness::size(); }

inline Ints from(int sender, int count) {
  Ints values(static_cast<std::size_t>(count));
  std::iota(values.begin(), values.end(), 1'000'000 * sender + 1);
  return values;
}

inline int count_of(const MPI_Status& status, MPI_Datatype type = MPI_INT) {
  int count = -1;
  MPI_Get_count(&status, type, &count);
  return count;
}

inline bool was_cancelled(const MPI_Status& status) {
  int flag = -1;
  MPI_Test_cancelled(&status, &flag);
  return flag == 1;
}

inline bool tests_done(MPI_Request& request, MPI_Status* status = MPI_STATUS_IGNORE) {
  int flag = -1;
  MPI_Test(&request, &flag, status);
  return flag == 1;
}

inline void send_int(int value, int dest, int tag, MPI_Comm comm = MPI_COMM_WORLD) {
  MPI_Send(&value, 1, MPI_INT, dest, tag, comm);
}

inline int receive_int(int source, int tag, MPI_Comm comm = MPI_COMM_WORLD) {
  int value = -1;
  MPI_Recv(&value, 1, MPI_INT, source, tag, comm, MPI_STATUS_IGNORE);
  return value;
}

// Receives what from(source, count) makes.
inline void expect_from(int source, int count, int tag, MPI_Comm comm = MPI_COMM_WORLD) {
  Ints got(static_cast<std::size_t>(count));
  MPI_Recv(got.data(), count, MPI_INT, source, tag, comm, MPI_STATUS_IGNORE);
  CHECK(got == from(source, count));
}

}  // namespace messages
