// Floods, long queues and long waits.
// ranks: 4
// labels: slow

#include <sys/resource.h>
#include <unistd.h>

#include <ctime>

#include "messages.hpp"

namespace messages {

static double cpu_seconds() {
  timespec time{};
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
  return static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
}

static long peak_kibibytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss;
}

// First, while the peak of memory is still low.
MPI_CASE(a_flood_of_unexpected_messages_blocks_its_senders) {
  constexpr int kMessages = 100'000;
  Ints kibibyte(256);
  const std::vector<int> processes = harness::process_ids();
  if (harness::rank() == 0) {
    const long before = peak_kibibytes();
    receive_int(3, 1);
    for (int index = 0; index < kMessages; ++index) {
      for (const int sender : {1, 2}) {
        MPI_Recv(kibibyte.data(), 256, MPI_INT, sender, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        CHECK_EQ(kibibyte[0], index);
      }
    }
    CHECK(peak_kibibytes() - before < 64 * 1024);
  } else if (harness::rank() == 3) {
    harness::await_asleep(processes);
    send_int(0, 0, 1);
  } else {
    for (kibibyte[0] = 0; kibibyte[0] < kMessages; ++kibibyte[0]) {
      MPI_Send(kibibyte.data(), 256, MPI_INT, 0, 0, MPI_COMM_WORLD);
    }
  }
}

MPI_CASE(sends_past_the_credit_can_be_received_last_first) {
  constexpr int kMessages = 1500;
  constexpr int kCount = 4096;
  if (harness::rank() == 0) {
    const Ints mine = from(0, kCount);
    std::vector<MPI_Request> requests(kMessages);
    for (int tag = 0; tag < kMessages; ++tag)
      MPI_Isend(mine.data(), kCount, MPI_INT, 1, tag, MPI_COMM_WORLD, &requests[tag]);
    MPI_Waitall(kMessages, requests.data(), MPI_STATUSES_IGNORE);
  } else if (harness::rank() == 1) {
    for (int tag = kMessages - 1; tag >= 0; --tag) expect_from(0, kCount, tag);
  }
}

// Searching the queue for each message would take some 10^10 steps.
MPI_CASE(long_queues_are_not_searched) {
  constexpr int kMessages = 200'000;
  MPI_Comm comm;
  MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  const double start = cpu_seconds();
  for (const bool posted_first : {true, false}) {
    Ints values(kMessages);
    std::vector<MPI_Request> requests(kMessages, MPI_REQUEST_NULL);
    if (!posted_first && harness::rank() == 1) MPI_Probe(0, kMessages - 1, comm, MPI_STATUS_IGNORE);
    for (int tag = kMessages - 1; tag >= 0 && harness::rank() == 1; --tag) {
      MPI_Irecv(&values[tag], 1, MPI_INT, tag % 2 == 0 ? 0 : MPI_ANY_SOURCE, tag, comm,
                &requests[tag]);
    }
    if (posted_first) MPI_Barrier(comm);
    if (harness::rank() == 0) values = from(0, kMessages);
    for (int tag = 0; tag < kMessages && harness::rank() == 0; ++tag) {
      MPI_Isend(&values[tag], 1, MPI_INT, 1, tag, comm, &requests[tag]);
    }
    MPI_Waitall(kMessages, requests.data(), MPI_STATUSES_IGNORE);
    if (harness::rank() == 1) CHECK(values == from(0, kMessages));
    MPI_Barrier(comm);
  }
  CHECK(cpu_seconds() - start < 10);
  MPI_Comm_free(&comm);
}

MPI_CASE(waiting_takes_no_processor_time) {
  const double start = cpu_seconds();
  MPI_Request request;
  int index = 0;
  switch (harness::rank()) {
    case 0:
      sleep(1);
      for (const int waiter : {1, 2, 3}) MPI_Send(nullptr, 0, MPI_INT, waiter, 0, MPI_COMM_WORLD);
      break;
    case 1:
      MPI_Probe(0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
      [[fallthrough]];
    case 2:
      expect_from(0, 0, 0);
      break;
    default:
      MPI_Irecv(nullptr, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, &request);
      MPI_Waitany(1, &request, &index, MPI_STATUS_IGNORE);
  }
  if (harness::rank() == 0) sleep(1);
  MPI_Barrier(MPI_COMM_WORLD);
  CHECK(cpu_seconds() - start < 0.1);
}

}  // namespace messages
