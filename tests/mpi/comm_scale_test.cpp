// ranks: 2
// labels: slow

#include <malloc.h>

#include "communicators.hpp"

namespace harness {
namespace {

long heap_bytes() {
  const auto heap = mallinfo2();
  return static_cast<long>(heap.uordblks + heap.hblkhd);
}

}  // namespace

MPI_CASE(a_million_duplicates_leave_nothing_behind) {
  MPI_Barrier(MPI_COMM_WORLD);
  const long before = heap_bytes();
  for (int cycle = 0; cycle < 1'000'000; ++cycle) {
    MPI_Comm comm;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    if (cycle % 500 == 0) MPI_Barrier(comm);
    MPI_Comm_free(&comm);
  }
  CHECK(heap_bytes() - before < 256 * 1024);
}

MPI_CASE(a_hundred_thousand_communicators_live_at_once) {
  std::vector<MPI_Comm> comms(100'000);
  const long before = heap_bytes();
  for (MPI_Comm& comm : comms) MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  CHECK(heap_bytes() - before < 1024 * std::ssize(comms));
  for (int i = 0; i < std::ssize(comms); i += 50) {
    int total = i;
    MPI_Allreduce(MPI_IN_PLACE, &total, 1, MPI_INT, MPI_SUM, comms[i]);
    CHECK_EQ(total, i * size());
  }
  for (MPI_Comm& comm : comms) MPI_Comm_free(&comm);
}

}  // namespace harness
