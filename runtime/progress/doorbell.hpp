#pragma once

#include "runtime/os/futex.hpp"

namespace minimpi {

// What a rank sleeps on. Peers that share its memory and its own other threads all wake it this
// way. The sleeper announces itself, looks for work once more, then sleeps.
//
// A ringer writes its news and then reads the bell, with no fence between: a fence would halve
// the message rate. So it can miss an announcement while its news is still in its store buffer.
// The sleeper covers that by keeping its first nap short.
class Doorbell {
 public:
  // Returns what to pass to sleep().
  std::uint32_t announce() { return word_.fetch_or(kAnnounced) | kAnnounced; }

  // Returns at once if the bell has rung since the announcement.
  void sleep(std::uint32_t announcement, std::chrono::nanoseconds timeout) {
    os::futex_wait(word_, announcement, timeout);
  }

  void ring() {
    std::atomic_signal_fence(std::memory_order_seq_cst);
    if ((word_.load(std::memory_order_relaxed) & (kAnnounced | kForwarded)) != 0) [[unlikely]] {
      wake();
    }
  }

  // For news that only the rank itself can use, and that its helper thread need not wake for.
  void ring_if_asleep() {
    std::atomic_signal_fence(std::memory_order_seq_cst);
    if ((word_.load(std::memory_order_relaxed) & kAnnounced) != 0) wake();
  }

  // The rank's helper thread sleeps on a word of its own. It can have the next ring forwarded to
  // it, which the rank can call off again without waking anybody.
  void forward_next_ring() { word_.fetch_or(kForwarded); }
  void stop_forwarding() { word_.fetch_and(~kForwarded); }
  void wake_helper() {
    ++helper_wakes_;
    os::futex_wake_all(helper_wakes_);
  }
  std::uint32_t helper_wakes() const { return helper_wakes_; }
  void sleep_as_helper(std::uint32_t wakes_seen, std::chrono::nanoseconds timeout) {
    os::futex_wait(helper_wakes_, wakes_seen, timeout);
  }

 private:
  static constexpr std::uint32_t kAnnounced = 1;
  static constexpr std::uint32_t kForwarded = 2;

  [[gnu::noinline]] void wake() {
    std::uint32_t word = word_.load(std::memory_order_relaxed);
    while (!word_.compare_exchange_weak(word, (word | kAnnounced | kForwarded) + 1)) {
    }
    if ((word & kAnnounced) != 0) os::futex_wake_all(word_);
    if ((word & kForwarded) != 0) wake_helper();
  }

  std::atomic<std::uint32_t> word_ = 0;  // four times the rings so far, plus the two flags
  std::atomic<std::uint32_t> helper_wakes_ = 0;
};

}  // namespace minimpi
