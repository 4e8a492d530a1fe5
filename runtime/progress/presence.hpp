#pragma once

#include "runtime/progress/doorbell.hpp"

namespace minimpi {

// Kinds of unfinished work, as bits.
using Work = std::uint8_t;
inline constexpr Work kMessageWork = 1;     // sends, receives, and requests to serve
inline constexpr Work kCollectiveWork = 2;  // nonblocking collectives, and other watchers
inline constexpr Work kAnyWork = kMessageWork | kCollectiveWork;

// How others get a rank's attention: its doorbell while it waits in the library, and its helper
// thread while it computes. It lies in shared memory if the rank has any, and starts as zeroes.
struct Presence {
  // Wakes the helper if the rank has left such work behind. Returns whether it did.
  bool call_helper(Work needed) {
    if ((left_behind.load() & needed) == 0 || left_behind.exchange(0) == 0) return false;
    doorbell.wake_helper();
    return true;
  }

  // The same, now or when the rank next leaves such work behind. For callers that will not ask
  // again.
  void call_helper_when_needed(Work needed) {
    if (call_helper(needed)) return;
    wanted.fetch_or(needed);
    call_helper(needed);  // it may have left just before
  }

  // Every writer reads the doorbell, so it keeps away from what the rank writes often.
  alignas(128) Doorbell doorbell;
  // What was unfinished when the rank left the library, until it or its helper attends to that.
  alignas(128) std::atomic<Work> left_behind = 0;
  std::atomic<Work> wanted = 0;
};

}  // namespace minimpi
