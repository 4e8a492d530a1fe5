#include "collectives/shared/region_access.hpp"

#include <algorithm>

namespace minimpi::shared {

bool RegionAccess::Wait::skip_finished() {
  for (; next_ != end_; ++next_) {
    if (*next_ == access_.rank_) continue;
    const Stamp finished = access_.region_of(*next_).finished.load(std::memory_order_acquire);
    if (finished < stamp_) return false;
    ++access_.regions_.lines_read_;
    least_finished_ = std::min(least_finished_, finished);
  }
  access_.regions_.all_finished_ = least_finished_;
  return true;
}

void RegionAccess::Wait::await_suspend(std::coroutine_handle<> waiter) {
  waiter_ = waiter;
  access_.regions_.wake_sleepers();
  access_.ctx_.engine().watch(*this);
}

Rank RegionAccess::Wait::awaited_peer() const { return access_.ctx_.comm().job_rank(*next_); }

void RegionAccess::Wait::prepare_to_sleep() {
  access_.members_[*next_].region->sleepers.add(access_.rank_);
}

bool RegionAccess::Wait::poll() {
  if (!access_.ctx_.may_resume()) return false;
  const Rank* const awaited = next_;
  // Its fate is read first, since it may do its part just before it goes.
  const Fault fate = access_.ctx_.engine().fate_of(awaited_peer());
  const bool over = advance();
  access_.ctx_.note_awaited({awaited, next_});
  if (!over) {
    // Moving on counts as progress, or this rank could sleep with only the last one to wake it.
    if (next_ != awaited) return true;
    if (fate == Fault::none) return false;
    fate_ = fate;
  }
  unlink();
  waiter_.resume();
  return true;
}

void RegionAccess::Wait::throw_error() const {
  if (fate_ != Fault::none) throw_fate(awaited_peer(), fate_);
  if (access_.ctx_.has_fingerprint()) access_.ctx_.throw_mismatch(*next_);
  const std::uint32_t ours = access_.purpose_;
  const std::uint32_t theirs = access_.region_of(*next_).cells[cell_index(stamp_)].purpose;
  const auto name = [](std::uint32_t purpose) {
    return name_of(static_cast<Collective>(purpose & 0xff));
  };
  if (name(theirs) == name(ours)) {
    fail(Fault::invalid_root, "mismatched {}: rank {} gave root {}, and this rank root {}",
         name(theirs), *next_, theirs >> 8, ours >> 8);
  }
  fail(Fault::invalid_argument, "mismatched collectives: rank {} is in {}, and this rank in {}",
       *next_, name(theirs), name(ours));
}

}  // namespace minimpi::shared
