// Memory runs out at each allocation in turn. The process must live, and every operation must end,
// with the right result or with an error.
#include <asio/io_context.hpp>
#include <atomic>
#include <cstdlib>
#include <minimpi/asio.hpp>
#include <semaphore>

#include "fixture.hpp"

namespace {

// The allocations of the chosen thread that fail: a run of them, after so many more.
constexpr int kFailuresInARow = 8;
std::atomic<std::thread::id> starved_thread;
std::atomic<int> allocations_left;

}  // namespace

void* operator new(std::size_t size) {
  if (starved_thread == std::this_thread::get_id()) {
    const int left = allocations_left--;
    if (left <= 0 && left > -kFailuresInARow) throw std::bad_alloc();
  }
  void* memory = std::malloc(size != 0 ? size : 1);
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}
void* operator new(std::size_t size, const std::nothrow_t& /*tag*/) noexcept {
  return std::malloc(size != 0 ? size : 1);
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*size*/) noexcept { std::free(memory); }

namespace minimpi::testing {
namespace {

using Ints = std::vector<int>;

class NoMemory : public OnEachTransport {
 protected:
  // Runs the scenario with ever later failures, until it needs no more memory than it got. The
  // scenario says which thread is starved, and returns whether all its operations succeeded.
  static void sweep(const std::function<bool(std::vector<Group>&)>& scenario) {
    Options impatient = options();
    impatient.timeout = 20s;
    int failed_runs = 0;
    // Now and then other threads do all the allocating, and a run that tested nothing is repeated.
    for (int run = 0, allowed = 0; allocations_left < 0 || (failed_runs == 0 && run < 20); ++run) {
      SCOPED_TRACE(allowed);
      std::vector<Group> groups = join_threads(2, impatient);
      allocations_left = allowed;
      failed_runs += scenario(groups) ? 0 : 1;
      starved_thread = std::thread::id();
      on_threads(2, [&](Rank rank) { groups[rank] = {}; });
      if (allocations_left < 0) ++allowed;
    }
    EXPECT_GT(failed_runs, 0);
  }
};
INSTANTIATE_ON_EACH_TRANSPORT(NoMemory);

std::thread::id progress_thread_of(Group& group) {
  int number = 0;
  std::thread::id id;
  std::binary_semaphore known(0);
  // Only the progress thread is there to notice the stop.
  const std::stop_source source;
  Request<Status> request = group.irecv(number, 1, 0, source.get_token());
  request.when_done([&] {
    id = std::this_thread::get_id();
    known.release();
  });
  source.request_stop();
  known.acquire();
  return id;
}

// Rank 1's side of each scenario. It ends early if rank 0 revokes the group or leaves.
std::jthread start_partner(Group& group, bool blocking) {
  return std::jthread([&group, blocking] {
    const Error error = error_of([&] {
      Ints sums(100'000, 1);
      blocking ? group.allreduce(sums, sum) : group.iallreduce(sums, sum).wait();
      group.send(Ints(400'000, 3), 0);
    });
    EXPECT_NE(error.fault(), Fault::deadline);
  });
}

TEST_P(NoMemory, OnTheProgressThreadFailsTheOperationsAndTheirHandlersStillRun) {
  sweep([](std::vector<Group>& groups) {
    Ints sums(100'000, 1);
    Ints message(400'000);
    std::vector<std::error_code> errors;
    asio::io_context loop;
    const std::thread::id progress_thread = progress_thread_of(groups[0]);
    async(loop.get_executor(), groups[0].iallreduce(sums, sum), [&](std::error_code error) {
      EXPECT_TRUE(error || sums.back() == 2);
      errors.push_back(error);
      if (error) groups[0].revoke();
    });
    async(loop.get_executor(), groups[0].irecv(message, 1), [&](std::error_code error, Status) {
      EXPECT_TRUE(error || message.back() == 3);
      errors.push_back(error);
      if (error) groups[0].revoke();
    });
    loop.poll();  // which returns once both are with the progress thread
    starved_thread = progress_thread;
    const std::jthread partner = start_partner(groups[1], /*blocking=*/false);
    loop.run();
    EXPECT_EQ(errors.size(), 2);
    if (errors[0] || errors[1]) groups[0] = {};
    EXPECT_TRUE(!errors[0] || errors[0] == Fault::out_of_memory) << errors[0].message();
    return !errors[0] && !errors[1];
  });
}

TEST_P(NoMemory, OnTheCallersThreadIsThrown) {
  sweep([](std::vector<Group>& groups) {
    Ints sums(100'000, 1);
    Ints message(400'000);
    const std::jthread partner = start_partner(groups[1], /*blocking=*/true);
    starved_thread = std::this_thread::get_id();
    try {
      Group spare = groups[0].duplicate();
      const Request<> never_waited_for = spare.ibarrier();
      Request<Status> receive = groups[0].irecv(message, 1);
      groups[0].allreduce(sums, sum);
      receive.wait();
    } catch (const std::exception&) {
      starved_thread = std::thread::id();
      groups[0] = {};
      return false;
    }
    starved_thread = std::thread::id();
    EXPECT_EQ(std::pair(sums.back(), message.back()), std::pair(2, 3));
    return true;
  });
}

}  // namespace
}  // namespace minimpi::testing
