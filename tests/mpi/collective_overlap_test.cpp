// Collectives in flight together, and more of them than shared memory has room for.
// ranks: 2 5

#include <algorithm>
#include <deque>
#include <vector>

#include "harness.hpp"

namespace {
namespace overlap {

using harness::rank;
using harness::size;

// One of several kinds of collective, chosen by a serial number, on data that tells it from others.
struct Flight {
  Flight(int number, int length) : serial(number), count(length), in(count * size()), out(in) {}

  void load(int round) {
    base = 100 * serial + round;
    std::fill(in.begin(), in.end(), base + rank());
    std::fill(out.begin(), out.end(), rank() == root() ? base : -1);
  }

#define INITIATE(name, nonblocking_name, ...)                          \
  (persistent ? name##_init(__VA_ARGS__, comm, MPI_INFO_NULL, request) \
              : nonblocking_name(__VA_ARGS__, comm, request))

  int initiate(MPI_Comm comm, bool persistent, MPI_Request* request) {
    switch (serial % 5) {
      case 0:
        return INITIATE(MPI_Allreduce, MPI_Iallreduce, in.data(), out.data(), count, MPI_DOUBLE,
                        MPI_SUM);
      case 1:
        return INITIATE(MPI_Bcast, MPI_Ibcast, out.data(), count, MPI_DOUBLE, root());
      case 2:
        return INITIATE(MPI_Allgather, MPI_Iallgather, in.data(), count, MPI_DOUBLE, out.data(),
                        count, MPI_DOUBLE);
      case 3:
        return INITIATE(MPI_Reduce, MPI_Ireduce, in.data(), out.data(), count, MPI_DOUBLE, MPI_SUM,
                        root());
      default:
        return INITIATE(MPI_Reduce_scatter_block, MPI_Ireduce_scatter_block, in.data(), out.data(),
                        count, MPI_DOUBLE, MPI_SUM);
    }
  }

#undef INITIATE

  void check() const {
    const int sum = base * size() + size() * (size() - 1) / 2;
    if (serial % 5 == 3 && rank() != root()) return;
    for (int block = 0; block < (serial % 5 == 2 ? size() : 1); ++block) {
      const int expected = serial % 5 == 1 || serial % 5 == 2 ? base + block : sum;
      CHECK_EQ(std::count(&out[block * count], &out[block * count] + count, expected), count);
    }
  }

  int root() const { return serial / 5 % size(); }

  int serial;
  int count;
  int base = 0;
  std::vector<double> in;
  std::vector<double> out;
};

int sum_of_ones(MPI_Comm comm) {
  int sum = 1;
  MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, comm);
  return sum;
}

MPI_CASE(nonblocking_ones_complete_in_any_order) {
  MPI_Comm fresh = MPI_COMM_NULL;
  MPI_Comm_dup(MPI_COMM_WORLD, &fresh);
  std::deque<Flight> flights;
  std::vector<MPI_Request> requests(600);
  for (int serial = 0; serial < 600; ++serial) {
    flights.emplace_back(serial, serial % 97 == 0  ? 40000
                                 : serial % 7 == 0 ? 700
                                                   : 1 + serial % 9)
        .load(0);
    flights.back().initiate(fresh, false, &requests[serial]);
    if (serial % 400 == 10) CHECK_EQ(sum_of_ones(fresh), size());
  }
  MPI_Comm_free(&fresh);
  for (int waited = 0; waited < 600; ++waited) {
    const int serial = rank() % 2 == 0 ? waited : 599 - waited;
    MPI_Wait(&requests[serial], MPI_STATUS_IGNORE);
    flights[serial].check();
  }
}

MPI_CASE(persistent_ones_start_in_any_order) {
  // More long ones than there are large regions.
  constexpr int kFlights = 30;
  std::deque<Flight> flights;
  std::vector<MPI_Request> requests(kFlights);
  for (int serial = 0; serial < kFlights; ++serial) {
    flights.emplace_back(serial, serial % 3 == 0 ? 2 : 900)
        .initiate(MPI_COMM_WORLD, true, &requests[serial]);
  }
  for (int round = 0; round < 3; ++round) {
    for (int started = 0; started < kFlights; ++started) {
      const int serial = (7 * started + 11 * rank() + round) % kFlights;
      flights[serial].load(round);
      MPI_Start(&requests[serial]);
    }
    CHECK_EQ(sum_of_ones(MPI_COMM_WORLD), size());
    MPI_Waitall(kFlights, requests.data(), MPI_STATUSES_IGNORE);
    for (const Flight& flight : flights) flight.check();
  }
  for (MPI_Request& request : requests) MPI_Request_free(&request);
}

MPI_CASE(communicators_outnumber_regions) {
  for (int generation = 0; generation < 2; ++generation) {
    // Ranks run out at different times.
    std::vector<MPI_Comm> comms(100);
    for (int serial = 0; serial < 100; ++serial) {
      MPI_Comm_split(MPI_COMM_WORLD, serial % 3 == 0 && rank() == 0 ? 1 : 0, 0, &comms[serial]);
      int members = 0;
      MPI_Comm_size(comms[serial], &members);
      CHECK_EQ(sum_of_ones(comms[serial]), members);
    }
    for (MPI_Comm& comm : comms) MPI_Comm_free(&comm);
  }
}

// The root is many laps of its ring ahead of the others, or would like to be.
MPI_CASE(a_fast_root_overwrites_nothing) {
  for (const int count : {1, 40, 3000}) {
    std::vector<int> data(count + 5);
    for (int serial = 0; serial < 700; ++serial) {
      const int length = count + serial % 5;
      std::fill(data.begin(), data.end(), rank() == 0 ? serial : -1);
      MPI_Bcast(data.data(), length, MPI_INT, 0, MPI_COMM_WORLD);
      CHECK(data.front() == serial && data[length / 2] == serial && data[length - 1] == serial);
    }
  }
}

// The root frees its communicator, and uses another, before the others have read what it posted.
MPI_CASE(a_freed_communicator_still_delivers) {
  for (int serial = 0; serial < 20; ++serial) {
    MPI_Comm comm = MPI_COMM_NULL;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Barrier(comm);
    int data = rank() == 0 ? serial : -1;
    MPI_Bcast(&data, 1, MPI_INT, 0, comm);
    MPI_Comm_free(&comm);
    CHECK_EQ(data, serial);
  }
}

}  // namespace overlap
}  // namespace
