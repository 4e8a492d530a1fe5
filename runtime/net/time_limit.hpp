#pragma once

#include <chrono>
#include <functional>
#include <stop_token>

#include "runtime/fault.hpp"

namespace minimpi {

// When a rank gives up joining its job: at a deadline, or on request. By default it never does.
struct TimeLimit {
  using Clock = std::chrono::steady_clock;
  // Makes the error for a deadline that has passed, which says what was waited for in vain.
  using Overdue = std::function<Error()>;

  // How long the caller may wait before it must ask again. Once the limit is reached, this throws
  // what `overdue` returns, or Fault::cancelled.
  Clock::duration next_wait(const Overdue& overdue) const;
  // Waits until poll(2) reports the event on the descriptor, and throws likewise.
  void await(int descriptor, short event, const Overdue& overdue) const;

  Clock::time_point deadline = Clock::time_point::max();
  std::stop_token stop = {};
};

// Paces attempts at something that cannot be waited for: quick at first, then ever slower.
class Backoff {
 public:
  void pause(TimeLimit::Clock::duration longest);

 private:
  TimeLimit::Clock::duration next_ = std::chrono::microseconds(100);
};

}  // namespace minimpi
