// Threads that share a window, and threads with a window each.
//
// ranks: 3

#include <deque>
#include <thread>

#include "windows.hpp"

namespace window_threads {

using harness::rank;
using harness::size;
using namespace windows;

constexpr int kThreads = 3;
constexpr int kRounds = 30;

template <class Body>
void in_threads(Body body) {
  std::vector<std::jthread> threads;
  for (int thread = 0; thread < kThreads; ++thread) threads.emplace_back(body, thread);
}

// The first accesses of all threads race to take each target's lock.
MPI_CASE(threads_share_one_epoch) {
  for (const Source source : kSources) {
    const Window<int> window(source, 1);
    MPI_Win_lock_all(0, window);
    in_threads([&](int thread) {
      for (int round = 0; round < kRounds; ++round) {
        const int target = round % size();
        const int one = 1;
        int old = -1;
        MPI_Fetch_and_op(&one, &old, MPI_INT, target, window.at(target), MPI_SUM, window);
        thread == 0 ? MPI_Win_flush_all(window) : MPI_Win_flush(target, window);
        CHECK(old >= 0);
      }
    });
    MPI_Win_unlock_all(window);
    MPI_Barrier(MPI_COMM_WORLD);
    CHECK_EQ(*window.data(), kThreads * kRounds);
  }
}

MPI_CASE(threads_lock_a_target_each) {
  for (const Source source : kSources) {
    const Window<int> window(source, 1);
    in_threads([&](int target) {
      for (int round = 0; round < kRounds; ++round) {
        int value = 0;
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, target, 0, window);
        MPI_Get(&value, 1, MPI_INT, target, window.at(target), 1, MPI_INT, window);
        MPI_Win_flush(target, window);
        MPI_Put(&++value, 1, MPI_INT, target, window.at(target), 1, MPI_INT, window);
        MPI_Win_unlock(target, window);
      }
    });
    MPI_Barrier(MPI_COMM_WORLD);
    CHECK_EQ(*window.data(), kRounds * size());
  }
}

MPI_CASE(threads_fence_a_window_each) {
  std::deque<Window<int>> own;
  for (const Source source : {Source::program, Source::allocated, Source::dynamic}) {
    own.emplace_back(source, 1);
  }
  in_threads([&](int thread) {
    const Window<int>& window = own[thread];
    for (int round = 0; round < kRounds; ++round) {
      MPI_Win_fence(0, window);
      MPI_Put(&round, 1, MPI_INT, next_rank(), window.at(next_rank()), 1, MPI_INT, window);
      MPI_Win_fence(0, window);
      CHECK_EQ(*window.data(), round);
    }
  });
}

}  // namespace window_threads
