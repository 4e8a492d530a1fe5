#pragma once

#include <array>
#include <atomic>
#include <bit>
#include <cstdint>

#include "runtime/envelope.hpp"

namespace minimpi::shared {

// The most ranks that a shared-memory collective takes.
inline constexpr Rank kMaxRanks = 256;

// The ranks that have gone to sleep waiting for one rank, a bit for each, in shared memory. That
// rank wakes only these. While nobody sleeps, finding so costs it one line of its own cache, where
// looking at each peer's doorbell would cost a line for each peer.
class SleeperSet {
 public:
  void add(Rank rank) { words_[rank / kBits].fetch_or(std::uint64_t{1} << rank % kBits); }

  // To ask after writing what a sleeper may be waiting for.
  bool empty() const {
    // That write must come first. Doorbell explains why no CPU fence is needed.
    std::atomic_signal_fence(std::memory_order_seq_cst);
    std::uint64_t bits = 0;
    for (const auto& word : words_) bits |= word.load(std::memory_order_relaxed);
    return bits == 0;
  }

  // Removes every sleeper, and calls wake(rank) for each.
  template <class Wake>
  void take_all(Wake wake) {
    for (Rank first = 0; first < kMaxRanks; first += kBits) {
      for (std::uint64_t bits = words_[first / kBits].exchange(0); bits != 0; bits &= bits - 1)
        wake(first + std::countr_zero(bits));
    }
  }

 private:
  static constexpr Rank kBits = 64;

  std::array<std::atomic<std::uint64_t>, kMaxRanks / kBits> words_;
};

}  // namespace minimpi::shared
