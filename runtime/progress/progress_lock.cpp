#include "runtime/progress/progress_lock.hpp"

#include <thread>
#include <utility>

#include "runtime/os/process_barrier.hpp"
#include "runtime/progress/presence.hpp"

namespace minimpi {

ProgressLock::ProgressLock(Presence& presence, std::function<void()> on_leaving)
    : presence_(presence), on_leaving_(std::move(on_leaving)) {
  biased_ = can_bias_ = os::has_process_barrier();
}

// No holder ever sleeps, so a contender only has to give it the CPU.
void ProgressLock::lock_unbiased() {
  if (owner_.load(std::memory_order_relaxed) != this_thread()) {
    const auto try_take = [&] {
      const void* nobody = nullptr;
      return owner_.compare_exchange_strong(nobody, this_thread(), std::memory_order_acquire);
    };
    if (!try_take()) {
      ++contenders_;
      while (!try_take()) std::this_thread::yield();
      --contenders_;
    }
    home_streak_ = is_home_thread() ? home_streak_ + 1 : 0;
    if (biased_.load(std::memory_order_relaxed)) take_bias_away();
  }
  ++depth_;
}

// The home thread writes its depth and then reads the bias; we write the bias and then read its
// depth. The barrier makes sure that at least one of us sees what the other wrote.
void ProgressLock::take_bias_away() {
  ++contenders_;
  biased_ = false;
  os::process_barrier();
  while (home_depth_.load(std::memory_order_acquire) != 0) std::this_thread::yield();
  --contenders_;
}

void ProgressLock::unlock_unbiased() {
  if (has_new_work_ && depth_ == 1) run_on_leaving();
  if (--depth_ != 0) return;
  ++holds_;
  notify_waiters();
  consider_bias();
  owner_.store(nullptr, std::memory_order_release);
}

void ProgressLock::consider_bias() {
  // Taking the bias away again costs about as much as this many ordinary holds.
  constexpr unsigned kLongStreak = 1000;
  if (home_streak_ < kLongStreak || paused_ != 0) return;
  if (can_bias_) return biased_.store(true, std::memory_order_release);
  if (registration_) return;
  // Once a process has threads, this takes the kernel many milliseconds.
  try {
    registration_.emplace("minimpi-setup", [this] { can_bias_ = os::register_process_barrier(); });
  } catch (const std::exception&) {
    home_streak_ = 0;
  }
}

void ProgressLock::run_on_leaving() {
  has_new_work_ = false;
  try {
    on_leaving_();
  } catch (const std::bad_alloc&) {
    // Destructors unlock, so this must not throw. The next unlock tries again.
    has_new_work_ = true;
  }
}

void ProgressLock::wake_paused() {
  ++notifications_;
  presence_.doorbell.ring();
}

void ProgressLock::request_progress() {
  presence_.call_helper_when_needed(kAnyWork);
  presence_.doorbell.ring();
}

ProgressLock::Pause::Pause(ProgressLock& lock) : lock_(lock) {
  if (lock.is_home_thread() && lock.home_depth_.load(std::memory_order_relaxed) != 0) {
    depth_ = lock.home_depth_.load(std::memory_order_relaxed);
    ++lock.paused_;
    lock.home_depth_.store(0, std::memory_order_release);
  } else if (lock.owner_.load(std::memory_order_relaxed) == this_thread()) {
    depth_ = std::exchange(lock.depth_, 0);
    ++lock.paused_;
    lock.owner_.store(nullptr, std::memory_order_release);
  }
}

ProgressLock::Pause::~Pause() {
  if (depth_ == 0) return;
  lock_.lock();
  --lock_.paused_;
  if (lock_.owner_.load(std::memory_order_relaxed) == this_thread()) {
    lock_.depth_ = depth_;
  } else {
    lock_.home_depth_.store(depth_, std::memory_order_relaxed);
  }
}

}  // namespace minimpi
