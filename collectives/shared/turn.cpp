#include "collectives/shared/turn.hpp"

#include <algorithm>

namespace minimpi::shared {

bool Turn::Wait::advance() {
  if (what_ == For::posts) return pass_posters();
  // The readers have half a ring to work through, and each look takes a line that they write.
  if (!turn_.channel_.crowded_) {
    constexpr int kPause = 2000;  // about half a microsecond
    for (int pause = 0; pause < kPause; ++pause)
      std::atomic_signal_fence(std::memory_order_seq_cst);
  }
  return pass_finishers();
}

bool Turn::Wait::pass_finishers() {
  for (; next_ != last_; ++next_) {
    if (next_ == turn_.rank_) continue;
    const Stamp finished = turn_.region_of(next_).finished.load(std::memory_order_acquire);
    if (finished < stamp_) return false;
    least_finished_ = std::min(least_finished_, finished);
  }
  turn_.channel_.all_finished_ = least_finished_;
  return true;
}

// A peer with a CPU of its own is usually moments away, and watching its cell alone is quicker than
// going through the engine.
bool Turn::Wait::spin() {
  constexpr int kSpins = 1024;
  if (turn_.channel_.crowded_ || what_ == For::room) return false;
  if (!turn_.ctx_.blocking()) return false;
  for (int spins = 0; spins < kSpins; ++spins) {
    if (pass_posters()) return true;
  }
  return false;
}

void Turn::Wait::await_suspend(std::coroutine_handle<> waiter) {
  waiter_ = waiter;
  turn_.wake_peers();
  turn_.ctx_.engine().watch(*this);
}

bool Turn::Wait::poll() {
  if (!advance()) {
    const Rank awaited = next_;
    fate_ = turn_.ctx_.engine().fate_of(turn_.ctx_.comm().job_rank(awaited));
    if (fate_ == Fault::none) return false;
    // It may have done its part just before it went.
    if (advance() || next_ != awaited) {
      fate_ = Fault::none;
      return true;
    }
  }
  unlink();
  waiter_.resume();
  return true;
}

void Turn::Wait::report() const {
  if (fate_ != Fault::none) throw_fate(turn_.ctx_.comm().job_rank(next_), fate_);
  if (turn_.ctx_.has_fingerprint()) turn_.ctx_.throw_mismatch(next_);
  const std::uint32_t theirs = turn_.region_of(next_).cells[cell_index(stamp_)].purpose;
  const auto name = [](std::uint32_t purpose) {
    return name_of(static_cast<Collective>(purpose & 0xff));
  };
  if (name(theirs) == name(turn_.purpose_)) {
    fail(Fault::invalid_root, "mismatched {}: rank {} gave root {}, and this rank root {}",
         name(theirs), next_, theirs >> 8, turn_.purpose_ >> 8);
  }
  fail(Fault::invalid_argument, "mismatched collectives: rank {} is in {}, and this rank in {}",
       next_, name(theirs), name(turn_.purpose_));
}

}  // namespace minimpi::shared
