#pragma once

#include <algorithm>
#include <cstddef>

#include "runtime/envelope.hpp"

namespace minimpi {

// What an eager message costs in credit: its bytes, and the record that keeps it if it is
// unexpected.
constexpr std::size_t credit_for(std::size_t size) { return size + 256; }

// Shares out a rank's room for unexpected messages. A sender's share is its window: the credit that
// it has while none of its messages is waiting at the receiver.
//
// In a small job the room is split evenly. In a large one that would leave each sender a few bytes,
// although most never send. So half is split evenly, and half goes to the senders that run short.
class CreditBudget {
 public:
  CreditBudget(std::size_t limit, Rank job_size)
      : full_window_(limit / kSmallJob),
        first_window_(limit / job_size / (job_size > kSmallJob ? 2 : 1)),
        reserve_(limit - first_window_ * job_size),
        room_for_copies_(limit) {}

  std::size_t first_window() const { return first_window_; }
  // How much a sender with this window can send, by credit or from copies, before it must wait.
  std::size_t full_window(std::size_t window) const { return std::max(window, full_window_); }

  // At the receiver: by how much to widen the window of a sender that lacked credit for `size`.
  std::size_t widen(std::size_t window, std::size_t size) {
    const std::size_t more =
        std::min({std::max(window, 2 * credit_for(size)), shortfall(window), reserve_});
    reserve_ -= more;
    return more;
  }

  void take_back(std::size_t widening) { reserve_ += widening; }

  // At the sender: whether it may keep a copy of a message that it lacks the credit for, when it
  // has copied so much for that receiver already. Copies make up for what a window lacks of a full
  // one, so that a send returns as soon as it would in a small job.
  bool take_room_for_copy(std::size_t window, std::size_t copied, std::size_t size) {
    const std::size_t cost = credit_for(size);
    if (copied + cost > shortfall(window) || cost > room_for_copies_) return false;
    room_for_copies_ -= cost;
    return true;
  }
  void free_room_of_copy(std::size_t size) { room_for_copies_ += credit_for(size); }

 private:
  static constexpr Rank kSmallJob = 16;

  std::size_t shortfall(std::size_t window) const { return full_window(window) - window; }

  std::size_t full_window_;
  std::size_t first_window_;
  std::size_t reserve_;
  std::size_t room_for_copies_;
};

}  // namespace minimpi
