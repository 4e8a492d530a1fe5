#include "runtime/connect/presence_relay.hpp"

#include "runtime/os/machine.hpp"

namespace minimpi {

PresenceRelay::PresenceRelay(Presence& copy, Presence& original)
    : copy_(copy),
      original_(original),
      thread_("minimpi-relay", [this, wakes = copy.doorbell.helper_wakes()] { run(wakes); }) {}

PresenceRelay::~PresenceRelay() {
  stopping_ = true;
  copy_.doorbell.wake_helper();
}

void PresenceRelay::show_work(Work work) {
  shown_.store(work, std::memory_order_relaxed);
  copy_.left_behind.store(work, std::memory_order_release);
  if ((copy_.wanted.load(std::memory_order_relaxed) & work) != 0) {
    copy_.wanted &= static_cast<Work>(~work);
    original_.wanted |= work;
  }
}

void PresenceRelay::run(std::uint32_t wakes_seen) {
  os::ask_for_short_time_slices();
  while (!stopping_) {
    copy_.doorbell.sleep_as_helper(wakes_seen, std::chrono::nanoseconds::max());
    wakes_seen = copy_.doorbell.helper_wakes();
    // A peer that calls the helper clears what was shown; one that only rings does not.
    if (copy_.left_behind == 0) original_.call_helper_when_needed(shown_);
    original_.doorbell.ring();
  }
}

}  // namespace minimpi
