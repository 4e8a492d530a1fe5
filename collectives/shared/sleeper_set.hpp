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

  // Removes every sleeper of a team of `size` ranks, and calls wake(rank) for each.
  template <class Wake>
  void take_all(Rank size, Wake wake) {
    // What the caller has written must come first. Doorbell explains why no CPU fence is needed.
    std::atomic_signal_fence(std::memory_order_seq_cst);
    for (Rank first = 0; first < size; first += kBits) {
      std::atomic<std::uint64_t>& word = words_[first / kBits];
      if (word.load(std::memory_order_relaxed) == 0) continue;
      for (std::uint64_t bits = word.exchange(0); bits != 0; bits &= bits - 1) {
        // A bit beyond the team is left from the region's last use.
        if (const Rank rank = first + std::countr_zero(bits); rank < size) wake(rank);
      }
    }
  }

 private:
  static constexpr Rank kBits = 64;

  std::array<std::atomic<std::uint64_t>, kMaxRanks / kBits> words_;
};

}  // namespace minimpi::shared
