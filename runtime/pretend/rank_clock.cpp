#include "runtime/pretend/rank_clock.hpp"

#include <cmath>

namespace minimpi::pretend {
namespace {

// Even where computing is not counted, time must pass in a loop that waits by making calls.
constexpr double kCallTime = 10;
constexpr double kPollTime = 250;

}  // namespace

RankClock::RankClock(const Setup& setup, Rank rank)
    : model_(setup.model),
      slowness_(setup.injections.slowness(rank, rank)),
      counts_computing_(setup.counts_computing) {
  if (setup.seed) random_stream_ = derive_context(*setup.seed, rank);
}

void RankClock::advance_to(double time) {
  lag_ = std::clamp(target() - time, 0.0, lag_);
  time_ = std::max(time_, time);
}

void RankClock::polled_in_vain() { lag_ += kPollTime; }

void RankClock::start_computing() {
  computing_ = counts_computing_;
  computing_since_ = target();
  if (computing_) stopwatch_.start();
}

void RankClock::stop_computing() {
  count_computing();
  computing_ = false;
  lag_ += kCallTime + random_delay();
}

double RankClock::read() {
  if (!count_computing()) {
    lag_ += kCallTime;
    if (computing_) start_computing();
  }
  return target();
}

// Returns whether it could. A rank has one clock, so of several threads only the one that last used
// the library counts.
bool RankClock::count_computing() {
  if (!computing_ || !stopwatch_.times_this_thread()) return false;
  const double computed = static_cast<double>(stopwatch_.elapsed().count()) * slowness_;
  lag_ = std::max(lag_, computing_since_ + computed - time_);
  return true;
}

// From 0.25 to 256 latencies, mostly short, so that even a long chain of messages sometimes
// overtakes a single one.
double RankClock::random_delay() {
  if (!random_stream_) return 0;
  const double fraction = std::ldexp(derive_context(*random_stream_, draws_++) >> 11, -53);
  return std::max(model_.remote.latency, kPollTime) * std::exp2(10 * fraction - 2);
}

}  // namespace minimpi::pretend
