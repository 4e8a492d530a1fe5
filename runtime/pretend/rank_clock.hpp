#pragma once

#include <cstdint>

#include "runtime/os/stopwatch.hpp"
#include "runtime/pretend/setup.hpp"

namespace minimpi::pretend {

// One rank's virtual time, in nanoseconds since the job began.
//
// How long a rank has computed is known only at its next call. The clock then lags by that much,
// and catches up one arrival at a time. So the rank answers each at the time when its helper thread
// would have, and a transfer overlaps with computing as it does on a real network.
class RankClock {
 public:
  RankClock(const Setup& setup, Rank rank);

  double time() const { return time_; }
  bool lags() const { return lag_ > 0; }
  // Where it will be when it has caught up.
  double target() const { return time_ + lag_; }
  void advance_to(double time);

  // The library's own work.
  void spend(double nanoseconds) { time_ += nanoseconds * slowness_; }
  void copied(std::size_t bytes) { spend(static_cast<double>(bytes) * model_.copy_per_byte); }
  void combined(std::size_t bytes) { spend(static_cast<double>(bytes) * model_.combine_per_byte); }
  void polled_in_vain();

  // The program's work, between two calls.
  void start_computing();
  void stop_computing();
  // What the program sees, which includes the computing so far.
  double read();

  // 0 unless the job is shuffled.
  double random_delay();

 private:
  bool count_computing();

  const NetworkModel& model_;
  double slowness_;
  bool counts_computing_;
  bool computing_ = false;
  double time_ = 0;
  double lag_ = 0;
  double computing_since_ = 0;
  os::Stopwatch stopwatch_;
  std::optional<std::uint64_t> random_stream_;
  std::uint64_t draws_ = 0;
};

}  // namespace minimpi::pretend
