// Partitioned messages, round a ring.
// ranks: 1 3
// networks: shm tight
#include <algorithm>
#include <array>
#include <numeric>
#include <random>
#include <thread>
#include <utility>
#include <vector>

#include "harness.hpp"

namespace partitioned_test {

int next() { return (harness::rank() + 1) % harness::size(); }
int previous() { return (harness::rank() + harness::size() - 1) % harness::size(); }

MPI_Request sender(const void* data, int partitions, int count, int tag = 0,
                   MPI_Datatype type = MPI_INT) {
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Psend_init(data, partitions, count, type, next(), tag, MPI_COMM_WORLD, MPI_INFO_NULL,
                 &request);
  return request;
}

MPI_Request receiver(void* data, int partitions, int count, int tag = 0,
                     MPI_Datatype type = MPI_INT) {
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Precv_init(data, partitions, count, type, previous(), tag, MPI_COMM_WORLD, MPI_INFO_NULL,
                 &request);
  return request;
}

bool arrived(MPI_Request request, int partition) {
  int flag = 0;
  MPI_Parrived(request, partition, &flag);
  return flag != 0;
}

void await_partition(MPI_Request request, int partition) {
  while (!arrived(request, partition)) std::this_thread::yield();
}

// A receive and then a send.
struct Pair {
  ~Pair() {
    for (MPI_Request& each : requests) MPI_Request_free(&each);
  }
  void start() { MPI_Startall(2, requests.data()); }
  void wait() { MPI_Waitall(2, requests.data(), statuses.data()); }

  std::array<MPI_Request, 2> requests;
  std::array<MPI_Status, 2> statuses = {};
};

// The receiver takes every other int, so chunks begin in the middle of its datatype.
MPI_CASE(the_sides_may_cut_differently) {
  struct Shape {
    int sent, received, total;
  };
  std::mt19937 random(harness::rank());
  for (const Shape shape :
       {Shape{18, 5, 90}, {5, 18, 90}, {1, 7, 7}, {1001, 13, 3003}, {3, 2, 300000}, {4, 3, 0}}) {
    const int each = shape.total / shape.received;
    std::vector<int> out(shape.total + 1);
    std::vector<int> in(2 * shape.total + 1);
    MPI_Datatype run = MPI_DATATYPE_NULL;
    MPI_Datatype spaced = MPI_DATATYPE_NULL;
    MPI_Type_vector(each, 1, 2, MPI_INT, &run);
    MPI_Type_create_resized(run, 0, each * MPI_Aint{8}, &spaced);
    MPI_Type_commit(&spaced);
    Pair pair{{receiver(in.data(), shape.received, 1, 5, spaced),
               sender(out.data(), shape.sent, shape.total / shape.sent, 5)}};
    MPI_Type_free(&run);
    MPI_Type_free(&spaced);
    std::vector<int> order(shape.sent);
    std::iota(order.begin(), order.end(), 0);
    for (int round = 1; round < 4; ++round) {
      pair.start();
      std::iota(out.begin(), out.end(), round);
      std::shuffle(order.begin(), order.end(), random);
      MPI_Pready_list(shape.sent, order.data(), pair.requests[1]);
      for (int partition = shape.received; partition-- > 0;) {
        await_partition(pair.requests[0], partition);
        for (int at = partition * each; at < (partition + 1) * each; ++at) {
          CHECK(in[2 * at] == at + round && in[2 * at + 1] == 0);
        }
      }
      pair.wait();
      CHECK_EQ(std::exchange(pair.statuses[0].MPI_ERROR, -1), MPI_SUCCESS);
      int count = -1;
      MPI_Get_count(pair.statuses.data(), MPI_INT, &count);
      CHECK_EQ(count, shape.total);
      CHECK(pair.statuses[0].MPI_SOURCE == previous() && pair.statuses[0].MPI_TAG == 5);
    }
  }
}

MPI_CASE(a_ready_partition_leaves_before_the_rest) {
  for (const int count : {1, 100000}) {
    const std::vector<int> out(3 * count, 7);
    std::vector<int> in(3 * count);
    Pair pair{{receiver(in.data(), 3, count), sender(out.data(), 3, count)}};
    pair.start();
    MPI_Pready(1, pair.requests[1]);
    await_partition(pair.requests[0], 1);
    CHECK(in[count] == 7 && !arrived(pair.requests[0], 0) && !arrived(pair.requests[0], 2));
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Pready(0, pair.requests[1]);
    MPI_Pready(2, pair.requests[1]);
    pair.wait();
    CHECK(in == out);
  }
}

MPI_CASE(threads_mark_partitions_while_another_waits) {
  constexpr int kThreads = 4;
  constexpr int kEach = 50;
  std::vector<int> out(kThreads * kEach);
  std::vector<int> in(out.size());
  Pair pair{{receiver(in.data(), 1, kThreads * kEach), sender(out.data(), kThreads * kEach, 1)}};
  pair.start();
  std::vector<std::thread> threads;
  for (int first = 0; first < kThreads * kEach; first += kEach) {
    threads.emplace_back([&out, first, request = pair.requests[1]] {
      std::iota(&out[first], &out[first] + kEach, first);
      MPI_Pready_range(first, first + kEach - 1, request);
    });
  }
  pair.wait();
  for (std::thread& thread : threads) thread.join();
  CHECK(in == out);
}

MPI_CASE(requests_pair_up_in_the_order_made) {
  const std::array out{1, 2, 3};
  std::array<int, 3> in{};
  // One that is freed without being started has no partner.
  MPI_Request unused =
      harness::rank() % 2 == 0 ? sender(out.data(), 1, 1) : receiver(in.data(), 1, 1);
  MPI_Request_free(&unused);
  MPI_Request ordinary = MPI_REQUEST_NULL;
  MPI_Irecv(&in[2], 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &ordinary);
  Pair first{{receiver(in.data(), 1, 1), sender(out.data(), 1, 1)}};
  Pair second{{receiver(&in[1], 1, 1), sender(&out[1], 1, 1)}};
  for (MPI_Request request :
       {first.requests[0], second.requests[1], first.requests[1], second.requests[0]}) {
    MPI_Start(&request);
  }
  MPI_Pready(0, second.requests[1]);
  MPI_Pready(0, first.requests[1]);
  first.wait();
  second.wait();
  MPI_Send(&out[2], 1, MPI_INT, next(), 0, MPI_COMM_WORLD);
  MPI_Wait(&ordinary, MPI_STATUS_IGNORE);
  CHECK(in == out);
}

MPI_CASE(one_tag_serves_many_peers) {
  const int own = harness::rank();
  std::vector<int> in(harness::size());
  std::vector<MPI_Request> requests;
  for (int peer = 0; peer < harness::size(); ++peer) {
    MPI_Precv_init(&in[peer], 1, 1, MPI_INT, peer, 9, MPI_COMM_WORLD, MPI_INFO_NULL,
                   &requests.emplace_back());
    MPI_Start(&requests.back());
    MPI_Psend_init(&own, 1, 1, MPI_INT, peer, 9, MPI_COMM_WORLD, MPI_INFO_NULL,
                   &requests.emplace_back());
    MPI_Start(&requests.back());
    MPI_Pready(0, requests.back());
  }
  MPI_Waitall(2 * harness::size(), requests.data(), MPI_STATUSES_IGNORE);
  for (int peer = 0; peer < harness::size(); ++peer) CHECK_EQ(in[peer], peer);
  for (MPI_Request& each : requests) MPI_Request_free(&each);
}

MPI_CASE(nothing_to_send_and_nobody_to_send_to) {
  int value = 0;
  Pair empty{{receiver(&value, 0, 1), sender(&value, 0, 1)}};
  empty.start();
  empty.wait();
  Pair null{};
  MPI_Precv_init(&value, 1, 1, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD, MPI_INFO_NULL,
                 null.requests.data());
  MPI_Psend_init(&value, 1, 1, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD, MPI_INFO_NULL,
                 &null.requests[1]);
  CHECK(arrived(MPI_REQUEST_NULL, 0) && arrived(null.requests[0], 0));
  null.start();
  CHECK(arrived(null.requests[0], 0));
  MPI_Pready(0, null.requests[1]);
  null.wait();
  CHECK_EQ(null.statuses[0].MPI_SOURCE, MPI_PROC_NULL);
}

MPI_CASE(mistakes_are_errors) {
  const std::array out{1, 2, 3, 4};
  std::array<int, 4> in{};
  MPI_Request request = MPI_REQUEST_NULL;
  int flag = 0;
  const auto make = [&](int partitions, MPI_Count count, int source, int tag) {
    return MPI_Precv_init(in.data(), partitions, count, MPI_INT, source, tag, MPI_COMM_WORLD,
                          MPI_INFO_NULL, &request);
  };
  CHECK_ERROR(MPI_ERR_ARG, make(-1, 1, 0, 0));
  CHECK_ERROR(MPI_ERR_COUNT, make(4, INT64_MAX / 2, 0, 0));
  CHECK_ERROR(MPI_ERR_RANK, make(1, 1, MPI_ANY_SOURCE, 0));
  CHECK_ERROR(MPI_ERR_TAG, make(1, 1, 0, MPI_ANY_TAG));
  Pair pair{{receiver(in.data(), 3, 1), sender(out.data(), 2, 2)}};
  auto& [receive, send] = pair.requests;
  CHECK_ERROR(MPI_ERR_REQUEST, MPI_Pready(0, send));
  pair.start();
  CHECK_ERROR(MPI_ERR_REQUEST, MPI_Pready(0, receive));
  CHECK_ERROR(MPI_ERR_REQUEST, MPI_Parrived(send, 0, &flag));
  CHECK_ERROR(MPI_ERR_ARG, MPI_Parrived(receive, 3, &flag));
  CHECK_ERROR(MPI_ERR_ARG, MPI_Pready_range(0, 2, send));
  MPI_Pready(0, send);
  CHECK_ERROR(MPI_ERR_ARG, MPI_Pready(0, send));
  MPI_Pready(1, send);
  CHECK_ERROR(MPI_ERR_TRUNCATE, MPI_Wait(&receive, MPI_STATUS_IGNORE));
  MPI_Wait(&send, MPI_STATUS_IGNORE);
  CHECK(in == std::array{1, 2, 3, 0});
}

MPI_CASE(revoking_ends_a_round) {
  MPI_Comm comm = MPI_COMM_NULL;
  MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
  std::array<int, 4> data{};
  Pair pair{};
  MPI_Precv_init(data.data(), 2, 1, MPI_INT, previous(), 0, comm, MPI_INFO_NULL,
                 pair.requests.data());
  MPI_Psend_init(&data[2], 2, 1, MPI_INT, next(), 0, comm, MPI_INFO_NULL, &pair.requests[1]);
  pair.start();
  MPI_Pready(0, pair.requests[1]);
  if (harness::rank() == 0) MPIX_Comm_revoke(comm);
  for (MPI_Request& each : pair.requests)
    CHECK_EQ(MPI_Wait(&each, MPI_STATUS_IGNORE), MPIX_ERR_REVOKED);
  MPI_Comm_free(&comm);
}

}  // namespace partitioned_test
