#include "runtime/progress/progress_lock.hpp"

#include <utility>

#include "runtime/progress/doorbell.hpp"

namespace minimpi {

void ProgressLock::acquire() {
  if (owner_.load(std::memory_order_relaxed) != std::this_thread::get_id()) take_turn();
  ++depth_;
}

void ProgressLock::release() {
  if (--depth_ != 0) return;
  notify_waiters();
  owner_.store({}, std::memory_order_release);
}

// No holder ever sleeps, so a contender only has to give it the CPU.
void ProgressLock::take_turn() {
  const auto try_take = [&] {
    std::thread::id nobody;
    return owner_.compare_exchange_strong(nobody, std::this_thread::get_id(),
                                          std::memory_order_acquire);
  };
  if (try_take()) return;
  ++contenders_;
  while (!try_take()) std::this_thread::yield();
  --contenders_;
}

void ProgressLock::wake_paused() {
  ++notifications_;
  doorbell_.ring();
}

void ProgressLock::request_progress() { doorbell_.ring(); }

ProgressLock::Pause::Pause(ProgressLock& lock)
    : lock_(lock), depth_(std::exchange(lock.depth_, 0)) {
  if (depth_ == 0) return;
  ++lock_.paused_;
  lock_.owner_.store({}, std::memory_order_release);
}

ProgressLock::Pause::~Pause() {
  if (depth_ == 0) return;
  lock_.take_turn();
  --lock_.paused_;
  lock_.depth_ = depth_;
}

}  // namespace minimpi
