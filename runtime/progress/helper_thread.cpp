#include "runtime/progress/helper_thread.hpp"

#include <mutex>
#include <utility>

#include "runtime/os/cpu.hpp"
#include "runtime/os/machine.hpp"

namespace minimpi {

void HelperThread::on_rank_leaving(Work work) {
  if (work == 0) return end_absence();
  if (stopping_.load(std::memory_order_relaxed) || (!thread_ && !start())) return;
  rank_is_away_.store(true, std::memory_order_relaxed);
  presence_.left_behind.store(work, std::memory_order_relaxed);
  // A caller and we may miss each other's writes. A sleeping peer asks again after its first nap.
  std::atomic_signal_fence(std::memory_order_seq_cst);
  if ((presence_.wanted.load(std::memory_order_relaxed) & work) != 0 ||
      lock_.background_operations() != 0) [[unlikely]] {
    presence_.wanted &= static_cast<Work>(~work);
    presence_.call_helper(work);
  }
}

// A program that only makes blocking calls over shared memory never gets this far.
bool HelperThread::start() {
  if (!may_start_) return false;
  try {
    thread_.emplace("minimpi-helper",
                    [this, wakes = presence_.doorbell.helper_wakes()] { run(wakes); });
  } catch (const std::exception&) {
    may_start_ = false;
  }
  return may_start_;
}

// Whoever called for a collective is still waiting, should the rank only test it and leave again.
void HelperThread::hand_back() {
  if ((forwarded_for_ & kCollectiveWork) != 0) presence_.wanted |= kCollectiveWork;
  end_absence();
}

void HelperThread::end_absence() {
  rank_is_away_.store(false, std::memory_order_relaxed);
  presence_.left_behind.store(0, std::memory_order_relaxed);
  if (std::exchange(forwarded_for_, 0) != 0) presence_.doorbell.stop_forwarding();
}

void HelperThread::stop() {
  may_start_ = false;
  if (!thread_) return;
  stopping_ = true;
  presence_.doorbell.wake_helper();
  {
    const ProgressLock::Pause pause(lock_);
    thread_.reset();
  }
  end_absence();
}

// Once called, it works until idle and naps. If the nap brings nothing, it passes the call on to
// those whom the rank waits for, and sleeps until the next call or forwarded ring.
void HelperThread::run(std::uint32_t wakes_seen) {
  // Short, because a ringer may miss the request to forward its ring: see Doorbell.
  constexpr std::chrono::microseconds kFirstNap{100};
  os::ask_for_short_time_slices();
  Doorbell& doorbell = presence_.doorbell;
  for (bool napping = false; !stopping_;) {
    doorbell.sleep_as_helper(wakes_seen, napping ? kFirstNap : Clock::duration::max());
    const std::uint32_t wakes = doorbell.helper_wakes();
    const bool called = std::exchange(wakes_seen, wakes) != wakes;
    const bool napped = std::exchange(napping, false);
    if (!(called || napped) || !rank_is_away_ || stopping_) continue;
    const std::lock_guard hold(lock_);
    if (!rank_is_away_) continue;
    try {
      napping = work_until_idle(called);
      if (!napping && !called) progress_.pass_call_on();
    } catch (const std::exception&) {
      // Out of memory, most likely. Nothing is lost, and the rank meets the same error itself.
    }
    lock_.forget_work();  // our unlocking is not the rank leaving
  }
}

// Returns whether to look again after a nap.
bool HelperThread::work_until_idle(bool called) {
  // Long enough for the next piece of a stream. Yielding would give our CPU away for milliseconds.
  const std::chrono::microseconds linger(called ? 10 : 0);
  for (bool moved = called;; moved = true) {
    for (Clock::time_point idle_since = Clock::now();
         Clock::now() - idle_since < linger && !lock_.contended(); os::cpu_relax()) {
      if (progress_.help()) idle_since = Clock::now();
    }
    presence_.doorbell.forward_next_ring();
    forwarded_for_ = kMessageWork;
    const Work work = progress_.prepare_to_rest();
    forwarded_for_ |= work;
    const bool more = progress_.help();
    if (lock_.contended()) {
      // The rank is making a call. If that leaves this work undone, its peers may all be computing
      // and never call again, so look once more after a nap.
      presence_.doorbell.stop_forwarding();
      presence_.left_behind = work;
      return work != 0;
    }
    if (!more) {
      if (work == 0) end_absence();
      return work != 0 && moved;
    }
  }
}

}  // namespace minimpi
