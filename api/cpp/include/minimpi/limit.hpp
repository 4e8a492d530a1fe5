#pragma once

#include <chrono>
#include <optional>
#include <stop_token>
#include <utility>

namespace minimpi {

// When to give an operation up: at a deadline, on a stop request, or both. It is the last argument
// of every operation: `2s`, `deadline`, `token` or `{2s, token}`. Without a deadline of its own, an
// operation has Options::timeout.
struct Limit {
  using Clock = std::chrono::steady_clock;

  Limit() = default;
  Limit(std::stop_token token) : stop(std::move(token)) {}
  Limit(Clock::time_point when, std::stop_token token = {})
      : deadline(when), stop(std::move(token)) {}
  template <class Count, class Period>
  Limit(std::chrono::duration<Count, Period> timeout, std::stop_token token = {})
      : Limit(after(timeout), std::move(token)) {}

  std::optional<Clock::time_point> deadline;
  std::stop_token stop;

 private:
  // Durations such as hours::max() would overflow the clock.
  static Clock::time_point after(std::chrono::duration<double> timeout) {
    if (timeout >= std::chrono::years(100)) return Clock::time_point::max();
    if (!(timeout.count() > 0)) return Clock::now();
    return Clock::now() + std::chrono::duration_cast<Clock::duration>(timeout);
  }
};

}  // namespace minimpi
