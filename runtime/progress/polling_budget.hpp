#pragma once

#include <algorithm>
#include <chrono>

namespace minimpi {

// How long a waiting rank may poll before it sleeps.
//
// A rank of an MPI job has a core to itself, and always may for the longest time. A service shares
// its cores, and may wait milliseconds for each request. So an adaptive budget must be earned: each
// short wait adds about what a wake-up costs, and a long one uses up as much as it lasts.
class PollingBudget {
 public:
  using Duration = std::chrono::steady_clock::duration;

  PollingBudget(Duration longest, bool adaptive) : longest_(longest), adaptive_(adaptive) {}

  Duration allowance() const { return adaptive_ ? earned_ : longest_; }
  // Whether it was spent polling or asleep.
  void note_wait(Duration length) {
    earned_ = length <= kShortWait ? std::min(earned_ + kWakeUp, longest_)
                                   : std::max(earned_ - length, Duration::zero());
  }

 private:
  static constexpr std::chrono::microseconds kWakeUp{40};
  // A round trip on a local network, to a peer that was itself asleep.
  static constexpr std::chrono::microseconds kShortWait{150};

  Duration longest_;
  bool adaptive_;
  Duration earned_{};
};

}  // namespace minimpi
