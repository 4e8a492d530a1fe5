#pragma once

#include <algorithm>
#include <chrono>

namespace minimpi {

// How long a waiting rank may poll before it sleeps.
//
// A rank of an MPI job has a core to itself, and always may for the longest time. A service shares
// its cores, and may wait milliseconds for each request. So an adaptive budget must be earned: a
// wait that ends without sleep adds about what a wake-up would have cost, and polling uses it up.
class PollingBudget {
 public:
  using Duration = std::chrono::steady_clock::duration;

  PollingBudget(Duration longest, bool adaptive) : longest_(longest), adaptive_(adaptive) {}

  Duration allowance() const { return adaptive_ ? std::min(longest_, kLeast + earned_) : longest_; }
  void note_wait_without_sleep() { earned_ = std::min(earned_ + kWakeUp, longest_); }
  void note_polling(Duration length) { earned_ = std::max(earned_ - length, Duration::zero()); }

 private:
  static constexpr std::chrono::microseconds kWakeUp{40};
  // Enough for an answer from nearby, so that a rank that has nothing can begin to earn.
  static constexpr std::chrono::microseconds kLeast{20};

  Duration longest_;
  bool adaptive_;
  Duration earned_{};
};

}  // namespace minimpi
