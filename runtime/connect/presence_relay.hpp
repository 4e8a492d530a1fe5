#pragma once

#include "runtime/os/background_thread.hpp"
#include "runtime/progress/presence.hpp"

namespace minimpi {

// Lets the ranks of another job wake this rank and call its helper. They see only a copy of its
// Presence, in the memory of their connection, and a thread can sleep on one word at a time. So a
// thread of its own sleeps on the copy, and passes each call on. A rank that is awake pays nothing.
class PresenceRelay {
 public:
  PresenceRelay(Presence& copy, Presence& original);
  PresenceRelay(const PresenceRelay&) = delete;
  PresenceRelay& operator=(const PresenceRelay&) = delete;
  ~PresenceRelay();

  void prepare_to_sleep() { copy_.doorbell.forward_next_ring(); }
  // The rank leaves the library with this work unfinished.
  void show_work(Work work);
  // The rank, or its helper, attends to that work.
  void hide_work() {
    if (shown_.load(std::memory_order_relaxed) != 0) show_work(0);
  }

 private:
  void run(std::uint32_t wakes_seen);

  Presence& copy_;
  Presence& original_;
  std::atomic<Work> shown_ = 0;
  std::atomic<bool> stopping_ = false;
  os::BackgroundThread thread_;
};

}  // namespace minimpi
