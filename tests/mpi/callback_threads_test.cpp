// The program's callbacks run without the library's lock, and on no thread but its own.
// ranks: 2 5
// networks: shm tcp mixed

#include <atomic>
#include <chrono>
#include <future>
#include <thread>
#include <vector>

#include "communicators.hpp"

namespace harness {
namespace {

std::atomic<int> callbacks = 0;

// As Python's interpreter lock does, this makes a callback depend on another thread's MPI call.
void wait_for_another_threads_call() {
  std::future<int> other = std::async(std::launch::async, rank);
  CHECK(other.wait_for(std::chrono::seconds(30)) == std::future_status::ready);
  ++callbacks;
}

void handle_error(MPI_Comm*, int*, ...) { wait_for_another_threads_call(); }

void add_ints(void* in, void* inout, int* count, MPI_Datatype*) {
  for (int i = 0; i < *count; ++i) static_cast<int*>(inout)[i] += static_cast<int*>(in)[i];
}

void add_with_another_thread(void* in, void* inout, int* count, MPI_Datatype* type) {
  wait_for_another_threads_call();
  add_ints(in, inout, count, type);
}

thread_local bool may_reduce = false;

void add_on_marked_thread(void* in, void* inout, int* count, MPI_Datatype* type) {
  CHECK(may_reduce);
  add_ints(in, inout, count, type);
}

void reduce_in_every_way(MPI_Op op, bool nonblocking) {
  for (const int count : {1, 80000}) {
    const std::vector<int> ones(static_cast<std::size_t>(count) * size(), 1);
    std::vector<int> sums(count);
    const auto check = [&](int expected) {
      CHECK_EQ(sums, std::vector<int>(count, expected));
      sums.assign(count, 0);
    };
    MPI_Allreduce(ones.data(), sums.data(), count, MPI_INT, op, MPI_COMM_WORLD);
    check(size());
    MPI_Reduce(ones.data(), sums.data(), count, MPI_INT, op, 0, MPI_COMM_WORLD);
    check(rank() == 0 ? size() : 0);
    MPI_Scan(ones.data(), sums.data(), count, MPI_INT, op, MPI_COMM_WORLD);
    check(rank() + 1);
    MPI_Reduce_scatter_block(ones.data(), sums.data(), count, MPI_INT, op, MPI_COMM_WORLD);
    check(size());
    MPI_Reduce_local(ones.data(), sums.data(), count, MPI_INT, op);
    check(1);
    if (!nonblocking) continue;
    MPI_Request request;
    MPI_Iallreduce(ones.data(), sums.data(), count, MPI_INT, op, MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    check(size());
  }
}

// A thread that makes progress for as long as this lives.
std::jthread poller() {
  return std::jthread([](const std::stop_token& stop) {
    for (int found = 0; !stop.stop_requested(); std::this_thread::yield()) {
      MPI_Iprobe(0, 0, MPI_COMM_SELF, &found, MPI_STATUS_IGNORE);
    }
  });
}

}  // namespace

MPI_CASE(a_reduction_may_wait_for_another_thread) {
  MPI_Op op;
  MPI_Op_create(add_with_another_thread, 1, &op);
  const std::jthread other = poller();
  reduce_in_every_way(op, true);
  MPI_Op_free(&op);
}

MPI_CASE(a_blocking_reduction_stays_on_its_thread) {
  MPI_Op op;
  MPI_Op_create(add_on_marked_thread, 1, &op);
  may_reduce = true;
  const std::jthread other = poller();
  reduce_in_every_way(op, false);
  MPI_Op_free(&op);
}

// Rank 0 stays outside MPI until the others, and its helper thread, have done all that they can.
MPI_CASE(a_reduction_never_runs_on_the_helper_thread) {
  MPI_Op op;
  MPI_Op_create(add_on_marked_thread, 1, &op);
  may_reduce = true;
  const std::vector<int> processes = process_ids();
  for (const int count : {1, 80000}) {
    std::vector<int> sums(count, 1);
    MPI_Request request;
    if (rank() != 0) MPI_Recv(nullptr, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Iallreduce(MPI_IN_PLACE, sums.data(), count, MPI_INT, op, MPI_COMM_WORLD, &request);
    if (rank() == 0) {
      for (int to = 1; to < size(); ++to) MPI_Send(nullptr, 0, MPI_INT, to, 0, MPI_COMM_WORLD);
      await_asleep(processes);
    }
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK_EQ(sums, std::vector<int>(count, size()));
  }
  MPI_Op_free(&op);
}

MPI_CASE(other_callbacks_may_wait_for_another_thread) {
  const auto callback = [](auto...) {
    wait_for_another_threads_call();
    return int{MPI_SUCCESS};
  };
  callbacks = 0;
  MPI_Comm comm;
  MPI_Comm copy;
  MPI_Comm_dup(MPI_COMM_SELF, &comm);
  int keyval = 0;
  MPI_Comm_create_keyval(callback, callback, &keyval, nullptr);
  MPI_Comm_set_attr(comm, keyval, nullptr);
  MPI_Comm_dup(comm, &copy);
  MPI_Comm_free(&copy);
  MPI_Errhandler handler;
  MPI_Comm_create_errhandler(handle_error, &handler);
  MPI_Comm_set_errhandler(comm, handler);
  MPI_Comm_rank(comm, nullptr);
  MPI_Errhandler_free(&handler);
  MPI_Comm_free(&comm);
  MPI_Comm_free_keyval(&keyval);

  MPI_Request request;
  MPI_Grequest_start(callback, callback, callback, nullptr, &request);
  MPI_Cancel(&request);
  MPI_Grequest_complete(request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  CHECK_EQ(callbacks.load(), 6);
}

}  // namespace harness
