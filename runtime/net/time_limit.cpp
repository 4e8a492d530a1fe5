#include "runtime/net/time_limit.hpp"

#include <poll.h>

#include <algorithm>
#include <thread>

#include "runtime/error.hpp"
#include "runtime/os/interruption.hpp"

namespace minimpi {

TimeLimit::Clock::duration TimeLimit::next_wait(const Overdue& overdue) const {
  constexpr Clock::duration kBetweenLooksAtStop = std::chrono::milliseconds(20);
  os::Interruption::poll();
  if (stop.stop_requested() || os::Interruption::requested()) {
    fail(Fault::cancelled, "joining was cancelled");
  }
  const bool may_stop = stop.stop_possible() || os::Interruption::possible();
  const Clock::time_point now = Clock::now();
  if (now >= deadline) throw overdue();
  return std::min(deadline - now, may_stop ? kBetweenLooksAtStop : std::chrono::seconds(10));
}

void TimeLimit::await(int descriptor, short event, const Overdue& overdue) const {
  pollfd wanted{descriptor, event, 0};
  while (::poll(&wanted, 1,
                std::chrono::ceil<std::chrono::milliseconds>(next_wait(overdue)).count()) <= 0) {
  }
}

void Backoff::pause(TimeLimit::Clock::duration longest) {
  constexpr TimeLimit::Clock::duration kSlowest = std::chrono::milliseconds(50);
  std::this_thread::sleep_for(std::min(next_, longest));
  next_ = std::min(next_ + next_ / 4, kSlowest);
}

}  // namespace minimpi
