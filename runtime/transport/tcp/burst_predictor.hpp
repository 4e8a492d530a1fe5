#pragma once

#include <algorithm>

namespace minimpi::tcp {

// Tells whether another short send to the same peer is about to follow, in which case this one can
// wait and share its packet. A system call takes as long as copying a hundred short messages.
//
// A burst is sends in quick succession, with no wait between. Programs repeat themselves, so after
// two bursts of one length it expects a third. One that goes on much longer is a stream. A wrong
// guess can delay a message, so it keeps accounts, and stops guessing while that does not pay.
class BurstPredictor {
 public:
  void end_burst() {
    if (length_ == 0) return;
    expected_ = length_ == last_length_ ? length_ : 0;
    last_length_ = length_;
    length_ = 0;
  }

  // Counts a send, and returns whether more are expected.
  bool count_send() {
    constexpr unsigned kShortestStream = 8;
    ++length_;
    if (balance_ < 0) ++balance_;
    return balance_ >= 0 && (length_ < expected_ || length_ >= expected_ + kShortestStream);
  }

  void note_write_saved() { balance_ = std::min(balance_ + kWrite, 10 * kDelay); }
  void note_delay() { balance_ -= kDelay; }

 private:
  // What these are worth. While the balance is in debt, each send pays back 1.
  static constexpr int kWrite = 32;
  static constexpr int kDelay = 32 * kWrite;

  unsigned length_ = 0;
  unsigned last_length_ = 0;
  unsigned expected_ = 0;
  int balance_ = kDelay;
};

}  // namespace minimpi::tcp
