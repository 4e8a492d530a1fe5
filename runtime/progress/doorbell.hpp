#pragma once

#include "runtime/os/futex.hpp"

namespace minimpi {

// What a rank sleeps on. Peers that share its memory, its service thread and its other threads
// all wake it this way. The sleeper announces itself, looks for work once more, then sleeps.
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
    std::uint32_t word = word_.load(std::memory_order_relaxed);
    if ((word & kAnnounced) == 0) [[likely]] {
      return;
    }
    if (word_.compare_exchange_strong(word, word + 1)) os::futex_wake_all(word_);
  }

 private:
  static constexpr std::uint32_t kAnnounced = 1;
  std::atomic<std::uint32_t> word_ = 0;  // twice the rings so far, plus kAnnounced
};

}  // namespace minimpi
