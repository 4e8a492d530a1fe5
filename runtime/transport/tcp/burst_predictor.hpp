#pragma once

#include <algorithm>

namespace minimpi::tcp {

// Tells whether another short send to the same peer is about to follow, in which case this one can
// wait and share its packet. A system call takes as long as copying a hundred short messages.
//
// A burst is sends in quick succession, with no wait between. Programs repeat themselves, so a
// burst is expected to be as long as the last few. One that goes on much longer is a stream. A
// wrong guess can delay a message, and each time it does, the predictor wants more evidence.
class BurstPredictor {
 public:
  void end_burst() {
    if (length_ == 0) return;
    repeats_ = length_ == last_length_ ? repeats_ + 1 : 0;
    last_length_ = length_;
    length_ = 0;
  }

  // Counts a send, and returns whether more are expected.
  bool count_send() {
    const unsigned expected = repeats_ >= repeats_needed_ ? last_length_ : 0;
    ++length_;
    return length_ < expected || length_ >= expected + stream_length_;
  }

  void note_delay() {
    repeats_needed_ = std::min(2 * repeats_needed_, 64U);
    stream_length_ = std::min(2 * stream_length_, 1024U);
  }

 private:
  unsigned length_ = 0;
  unsigned last_length_ = 0;
  unsigned repeats_ = 0;
  unsigned repeats_needed_ = 1;
  unsigned stream_length_ = 16;
};

}  // namespace minimpi::tcp
