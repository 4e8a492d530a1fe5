// Atomicity, locks and progress, while several origins work on one target.
//
// ranks: 2 5
// networks: shm tcp mixed

#include <sched.h>

#include <utility>

#include "windows.hpp"

namespace window_contention {

using harness::rank;
using harness::size;
using namespace windows;

constexpr int kRounds = 60;

MPI_CASE(single_and_long_accumulates_exclude_each_other) {
  constexpr int kLength = 1024;
  for (const Source source : kSources) {
    const Window<long> window(source, kLength);
    const std::vector<long> ones(kLength, 1);
    MPI_Win_lock_all(0, window);
    long last = -1;
    for (int round = 0; round < kRounds; ++round) {
      long seen = 0;
      MPI_Accumulate(ones.data(), kLength, MPI_LONG, 0, window.at(0), kLength, MPI_LONG, MPI_SUM,
                     window);
      MPI_Fetch_and_op(ones.data(), &seen, MPI_LONG, 0, window.at(0, 5), MPI_SUM, window);
      MPI_Win_flush(0, window);
      CHECK(seen > std::exchange(last, seen));
    }
    MPI_Win_unlock_all(window);
    MPI_Barrier(MPI_COMM_WORLD);
    for (int i = 0; i < kLength && rank() == 0; ++i) {
      CHECK_EQ(window.data()[i], (i == 5 ? 2 : 1) * kRounds * size());
    }
  }
}

// The pairs take 12 bytes in a request, which divides no power of two.
MPI_CASE(no_op_never_sees_half_an_element) {
  struct Pair {
    double value;
    int index;
  };
  constexpr int kLength = 6000;
  for (const Source source : {Source::program, Source::allocated}) {
    const Window<Pair> window(source, kLength);
    MPI_Win_lock_all(MPI_MODE_NOCHECK, window);
    for (int round = 0; round < kRounds / 6; ++round) {
      const int mark = round * size() + rank();
      std::vector<Pair> pairs(kLength, {static_cast<double>(mark), mark});
      MPI_Accumulate(pairs.data(), kLength, MPI_DOUBLE_INT, 0, 0, kLength, MPI_DOUBLE_INT,
                     MPI_REPLACE, window);
      MPI_Win_flush_local(0, window);
      MPI_Get_accumulate(nullptr, 0, MPI_DATATYPE_NULL, pairs.data(), kLength, MPI_DOUBLE_INT, 0, 0,
                         kLength, MPI_DOUBLE_INT, MPI_NO_OP, window);
      MPI_Win_flush(0, window);
      for (const Pair& pair : pairs) CHECK(pair.value == pair.index);
    }
    MPI_Win_unlock_all(window);
  }
}

MPI_CASE(an_exclusive_lock_keeps_writers_and_readers_out) {
  for (const Source source : kSources) {
    const Window<int> window(source, 2);
    for (int round = 0; round < kRounds; ++round) {
      const bool writes = round % 3 != 0;
      const bool all = !writes && round % 2 == 0;
      all ? MPI_Win_lock_all(0, window)
          : MPI_Win_lock(writes ? MPI_LOCK_EXCLUSIVE : MPI_LOCK_SHARED, 0, 0, window);
      int cells[2];
      MPI_Get(cells, 2, MPI_INT, 0, window.at(0), 2, MPI_INT, window);
      MPI_Win_flush(0, window);
      CHECK_EQ(cells[0], cells[1]);
      for (int i = 0; i < 2 && writes; ++i) {
        MPI_Put(&++cells[i], 1, MPI_INT, 0, window.at(0, i), 1, MPI_INT, window);
        if (i == 0) MPI_Win_flush(0, window);
      }
      all ? MPI_Win_unlock_all(window) : MPI_Win_unlock(0, window);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank() == 0) CHECK_EQ(window.data()[1], kRounds / 3 * 2 * size());
  }
}

MPI_CASE(locks_taken_in_order_do_not_deadlock) {
  for (const Source source : kSources) {
    const Window<int> window(source, 1);
    for (int round = 0; round < kRounds / 6; ++round) {
      for (int each = 0; each < size(); ++each) MPI_Win_lock(MPI_LOCK_EXCLUSIVE, each, 0, window);
      const int one = 1;
      MPI_Accumulate(&one, 1, MPI_INT, rank(), window.at(rank()), 1, MPI_INT, MPI_SUM, window);
      MPI_Win_flush_all(window);
      for (int each = 0; each < size(); ++each) MPI_Win_unlock(each, window);
    }
    CHECK_EQ(*window.data(), kRounds / 6);
  }
}

MPI_CASE(locks_taken_in_order_over_two_windows_do_not_deadlock) {
  const Window<int> served(Source::program, 1);
  const Window<int> direct(Source::allocated, 1);
  for (int round = 0; round < kRounds; ++round) {
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, served);
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, direct);
    int value = 0;
    MPI_Get(&value, 1, MPI_INT, 0, 0, 1, MPI_INT, served);
    MPI_Win_flush(0, served);
    MPI_Put(&++value, 1, MPI_INT, 0, 0, 1, MPI_INT, served);
    MPI_Win_unlock(0, served);
    MPI_Win_unlock(0, direct);
  }
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank() == 0) CHECK_EQ(*served.data(), kRounds * size());
}

// Rank 0 changes its memory before each post, and for a moment under each exclusive lock.
MPI_CASE(start_and_lock_all_guard_loads_from_a_queried_address) {
  const Window<int> window(Source::allocated, 1);
  MPI_Aint bytes = 0;
  int unit = 0;
  const int* first = nullptr;
  MPI_Win_shared_query(window, 0, &bytes, &unit, &first);
  MPI_Group other = group_of({rank() == 0 ? 1 : 0});
  for (int round = 1; round <= kRounds && rank() < 2; ++round) {
    if (rank() == 0) {
      *window.data() = round;
      MPI_Win_post(other, 0, window);
      MPI_Win_wait(window);
      MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
      *window.data() = -1;
      MPI_Send(nullptr, 0, MPI_INT, 1, 0, MPI_COMM_WORLD);
      sched_yield();
      *window.data() = 0;
      MPI_Win_unlock(0, window);
      MPI_Recv(nullptr, 0, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    } else {
      MPI_Win_start(other, 0, window);
      CHECK(bytes == 0 || *first == round);
      MPI_Win_complete(window);
      MPI_Recv(nullptr, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
      MPI_Win_lock_all(0, window);
      CHECK(bytes == 0 || *first == 0);
      MPI_Win_unlock_all(window);
      MPI_Send(nullptr, 0, MPI_INT, 0, 0, MPI_COMM_WORLD);
    }
  }
  MPI_Group_free(&other);
}

MPI_CASE(a_short_operand_still_fetches_the_whole_target) {
  for (const Source source : kSources) {
    const Window<int> window(source, 2);
    const int one = 1;
    int old[2] = {-1, -1};
    MPI_Win_fence(0, window);
    MPI_Get_accumulate(&one, 1, MPI_INT, old, 2, MPI_INT, next_rank(), window.at(next_rank()), 2,
                       MPI_INT, MPI_SUM, window);
    MPI_Win_fence(0, window);
    CHECK(old[0] == 0 && old[1] == 0 && window.data()[0] == 1 && window.data()[1] == 0);
  }
}

// Each swap takes out what another put in, so together they hold every value once.
MPI_CASE(contended_swaps_end_with_a_wait_alone) {
  for (const Source source : kSources) {
    const Window<long> window(source, 1);
    MPI_Win_lock_all(MPI_MODE_NOCHECK, window);
    long balance = 0;
    for (long value = rank() * kRounds + 1; value <= (rank() + 1) * kRounds; ++value) {
      long old = 0;
      MPI_Request request;
      MPI_Rget_accumulate(&value, 1, MPI_LONG, &old, 1, MPI_LONG, 0, window.at(0), 1, MPI_LONG,
                          MPI_REPLACE, window, &request);
      MPI_Wait(&request, MPI_STATUS_IGNORE);
      balance += value - old;
    }
    MPI_Win_unlock_all(window);
    MPI_Allreduce(MPI_IN_PLACE, &balance, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
    if (rank() == 0) CHECK_EQ(*window.data(), balance);
  }
}

// A token goes round the ranks. `await` is all that a rank does while it waits for it.
template <class Await>
void pass_token(Await await) {
  for (const Source source : kSources) {
    const Window<int> window(source, 1);
    MPI_Win_lock_all(0, window);
    for (int lap = 1; lap <= 3; ++lap) {
      while (__atomic_load_n(window.data(), __ATOMIC_ACQUIRE) < (rank() == 0 ? lap - 1 : lap)) {
        await(window);
      }
      MPI_Accumulate(&lap, 1, MPI_INT, next_rank(), window.at(next_rank()), 1, MPI_INT, MPI_REPLACE,
                     window);
      MPI_Win_flush(next_rank(), window);
    }
    MPI_Win_unlock_all(window);
    MPI_Barrier(MPI_COMM_WORLD);
    CHECK_EQ(*window.data(), 3);
  }
}

MPI_CASE(a_rank_that_flushes_itself_serves_others) {
  pass_token([](MPI_Win win) { MPI_Win_flush(rank(), win); });
}

MPI_CASE(a_rank_that_syncs_serves_others) { pass_token(MPI_Win_sync); }

// The target stays outside MPI until the origin's second epoch, which follows the first's unlock.
MPI_CASE(a_passive_target_need_not_call_mpi) {
  constexpr int kLength = 100000;
  for (const Source source : kSources) {
    const Window<int> window(source, kLength + 1);
    if (rank() == 1) {
      while (__atomic_load_n(window.data() + kLength, __ATOMIC_ACQUIRE) == 0) sched_yield();
    } else if (rank() == 0) {
      const std::vector<int> ones(kLength, 1);
      std::vector<int> seen(kLength);
      MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, window);
      MPI_Put(ones.data(), kLength, MPI_INT, 1, window.at(1), kLength, MPI_INT, window);
      MPI_Win_flush(1, window);
      MPI_Accumulate(ones.data(), kLength, MPI_INT, 1, window.at(1), kLength, MPI_INT, MPI_SUM,
                     window);
      MPI_Win_unlock(1, window);
      MPI_Win_lock(MPI_LOCK_SHARED, 1, 0, window);
      MPI_Request request;
      MPI_Rget(seen.data(), kLength, MPI_INT, 1, window.at(1), kLength, MPI_INT, window, &request);
      for (int done = 0; done == 0;) MPI_Test(&request, &done, MPI_STATUS_IGNORE);
      MPI_Accumulate(ones.data(), 1, MPI_INT, 1, window.at(1, kLength), 1, MPI_INT, MPI_REPLACE,
                     window);
      MPI_Win_unlock(1, window);
      CHECK_EQ(std::ranges::count(seen, 2), kLength);
    }
  }
}

// Nothing makes the origin wait for the target here, except the limit on what that must store.
MPI_CASE(an_origin_may_run_many_epochs_ahead_of_its_target) {
  constexpr int kEpochs = 200;
  for (const Source source : {Source::program, Source::allocated}) {
    const Window<int> window(source, 1);
    MPI_Group other = group_of({rank() == 0 ? 1 : 0});
    for (int epoch = 0; epoch < kEpochs && rank() < 2; ++epoch) {
      if (rank() == 0) {
        MPI_Win_start(other, 0, window);
        MPI_Put(&epoch, 1, MPI_INT, 1, 0, 1, MPI_INT, window);
        MPI_Win_complete(window);
      } else {
        MPI_Win_post(other, 0, window);
        MPI_Win_wait(window);
        CHECK_EQ(*window.data(), epoch);
      }
    }
    MPI_Group_free(&other);
  }
}

}  // namespace window_contention
