#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "runtime/envelope.hpp"

namespace minimpi::rma {

enum class LockMode : std::uint8_t {
  exclusive,
  shared,
  // Shared, and taken for MPI_Win_lock_all when an origin first touches the target. The program
  // believes that it holds this lock already, so it must not queue behind an exclusive one.
  shared_by_all,
};

// The lock of one rank's part of a window. An origin that maps it takes it with one atomic
// instruction. All other origins, and those that find it taken, queue at the owner's WindowServer.
class LockWord {
 public:
  // For an origin: it fails if anyone is queued, so that nobody starves.
  bool try_lock(LockMode mode, Rank origin) {
    return try_lock_unless(mode == LockMode::shared_by_all ? 0 : kQueued, mode, origin);
  }
  // For the owner, on behalf of the origin whose turn it is.
  bool try_grant(LockMode mode, Rank origin) { return try_lock_unless(0, mode, origin); }

  // Returns whether the owner must be told, because it can now grant the lock to a queued origin.
  bool unlock(LockMode mode, Rank origin) {
    const std::uint64_t share = share_of(mode, origin);
    return word_.fetch_sub(share) - share == kQueued;
  }

  void set_queued(bool queued) { queued ? word_ |= kQueued : word_ &= ~kQueued; }

  std::optional<Rank> exclusive_holder() const {
    const std::uint64_t holder = (word_ & kHolder) >> kHolderShift;
    return holder != 0 ? std::optional(static_cast<Rank>(holder - 1)) : std::nullopt;
  }
  std::uint32_t shared_holders() const { return static_cast<std::uint32_t>(word_ & kSharers); }

 private:
  // | queued: 1 bit | the exclusive holder's rank + 1: 31 bits | how many share it: 32 bits |
  static constexpr int kHolderShift = 32;
  static constexpr std::uint64_t kQueued = std::uint64_t{1} << 63;
  static constexpr std::uint64_t kSharers = (std::uint64_t{1} << kHolderShift) - 1;
  static constexpr std::uint64_t kHolder = ~(kQueued | kSharers);

  static std::uint64_t share_of(LockMode mode, Rank origin) {
    return mode == LockMode::exclusive ? static_cast<std::uint64_t>(origin + 1) << kHolderShift : 1;
  }

  bool try_lock_unless(std::uint64_t obstacles, LockMode mode, Rank origin) {
    obstacles |= mode == LockMode::exclusive ? kHolder | kSharers : kHolder;
    for (std::uint64_t word = word_.load(std::memory_order_relaxed); (word & obstacles) == 0;) {
      if (word_.compare_exchange_weak(word, word + share_of(mode, origin))) return true;
    }
    return false;
  }

  std::atomic<std::uint64_t> word_ = 0;
};

// The words by which origins synchronize with one rank's part of a window. They can be mapped
// exactly when that memory can. Each has a pair of cache lines, since processors fetch them in
// twos.
struct Control {
  using Counter = std::atomic<std::uint32_t>;

  static constexpr std::size_t kApart = 128;

  // Bytes that it takes, with the counters of posts that follow it.
  static std::size_t size_for(int local_ranks) {
    return sizeof(Control) + local_ranks * sizeof(Counter);
  }
  // How often the owner has posted to the origin that has this number among the host's ranks.
  Counter& posts_to(int local_rank) { return reinterpret_cast<Counter*>(this + 1)[local_rank]; }

  alignas(kApart) LockWord lock;
  // The mutex that makes accumulates atomic: its holder's rank + 1, or 0. See Accumulator.
  alignas(kApart) std::atomic<Rank> accumulating = 0;
  // How often origins have called MPI_Win_complete.
  alignas(kApart) Counter completions = 0;
};

// Whether a counter that wraps round has come to `goal`.
inline bool has_reached(const Control::Counter& counter, std::uint32_t goal) {
  return static_cast<std::int32_t>(counter.load(std::memory_order_acquire) - goal) >= 0;
}

}  // namespace minimpi::rma
