#include "runtime/transport/tcp/frame_writer.hpp"

#include <algorithm>
#include <utility>

namespace minimpi::tcp {
namespace {

// A write is worth making once it has this much.
constexpr std::size_t kFullOutbox = 60 << 10;
constexpr std::size_t kPackedPiece = 60 << 10;
// Sends further apart than this are no burst.
constexpr std::chrono::microseconds kLongestGap{20};
constexpr std::chrono::microseconds kLongestHold{50};

}  // namespace

Bytes Outbox::extend(std::size_t size) {
  if (end_ + size > storage_.size()) {
    std::copy(storage_.data() + start_, storage_.data() + end_, storage_.data());
    end_ -= std::exchange(start_, 0);
    storage_.resize(std::max(storage_.size(), end_ + size));
  }
  end_ += size;
  return {storage_.data() + end_ - size, size};
}

void Outbox::consume(std::size_t size) {
  start_ += size;
  if (start_ == end_) start_ = end_ = 0;
}

void FrameWriter::attach(ByteStream& stream, const Frame& first) {
  outbox_.extend(sizeof first);
  std::shift_right(outbox_.bytes().begin(), outbox_.bytes().end(), sizeof first);
  std::memcpy(outbox_.bytes().data(), &first, sizeof first);
  stream_ = &stream;
  write_out();
}

void FrameWriter::detach() {
  stream_ = nullptr;
  outbox_ = {};
  blocked_ = stream_has_unsent_ = false;
  last_held_size_ = 0;
}

// A frame is held back only after one that has left with kMoreMayFollow. So a receiver that waits
// knows when to call our helper, and no timer has to be set and cancelled for each burst.
bool FrameWriter::try_write(Frame frame, const Payload& body, bool urgent, std::uint64_t polls) {
  if (body.size() > kShortBody || !make_room()) return false;
  if (urgent || !batches_sends_) {
    append(frame, body);
    announced_more_ = false;
    write_out();
    return true;
  }
  const bool polled = std::exchange(polls_at_last_send_, polls) != polls;
  const Clock::time_point now = polled ? Clock::time_point() : Clock::now();
  const bool continues = !polled && now - last_send_ < kLongestGap;
  if (!continues) predictor_.end_burst();
  if (!continues && last_held_size_ != 0) predictor_.note_delay();
  const bool more = predictor_.count_send();
  frame.flags = more ? kMoreMayFollow : 0;
  append(frame, body);
  if (std::exchange(announced_more_, more) && more && continues &&
      now - last_write_ < kLongestHold && outbox_.size() < kFullOutbox) {
    last_held_size_ = sizeof frame + body.size();
    last_send_ = now;
    predictor_.note_write_saved();
  } else {
    write_out();
    last_send_ = last_write_ = Clock::now();
  }
  return true;
}

bool FrameWriter::write(const Frame& frame, const Payload& body, std::size_t& cursor) {
  if (body.size() <= kShortBody) return try_write(frame, body, true, 0);
  announced_more_ = false;
  return write_long(frame, body, cursor);
}

bool FrameWriter::make_room() {
  if (outbox_.size() >= kFullOutbox) write_out();
  return outbox_.size() < kFullOutbox;
}

void FrameWriter::append(const Frame& frame, const Payload& body) {
  const Bytes room = outbox_.extend(sizeof frame + body.size());
  std::memcpy(room.data(), &frame, sizeof frame);
  body.read(0, room.subspan(sizeof frame));
}

// The cursor counts the header and the body's bytes that have left or are in the outbox.
bool FrameWriter::write_long(const Frame& frame, const Payload& body, std::size_t& cursor) {
  if (cursor == 0) {
    append(frame, {});
    cursor = sizeof frame;
  }
  const auto sent = [&] { return cursor - sizeof frame; };
  if (body.contiguous()) {
    cursor += write_out({body.data() + sent(), body.size() - sent()});
    return sent() == body.size();
  }
  do {
    if (outbox_.size() < kShortBody) {
      const Bytes piece = outbox_.extend(std::min(kPackedPiece, body.size() - sent()));
      body.read(sent(), piece);
      cursor += piece.size();
    }
    write_out();
  } while (!has_unsent() && sent() < body.size());
  return sent() == body.size();
}

bool FrameWriter::flush() {
  if (last_held_size_ != 0) {
    if (Clock::now() - last_send_ > kLongestGap) predictor_.note_delay();
    const Bytes last = outbox_.bytes().last(last_held_size_);
    std::memset(&last[offsetof(Frame, flags)], 0, sizeof Frame::flags);
    announced_more_ = false;
  }
  const std::uint64_t before = bytes_written_;
  write_out();
  return bytes_written_ != before;
}

// Writes the outbox, and as much of `more` as the stream takes. Returns how much of `more` that
// was.
std::size_t FrameWriter::write_out(ConstBytes more) {
  last_held_size_ = 0;
  const ConstBytes waiting = outbox_.bytes();
  blocked_ = false;
  if (stream_ == nullptr || (more.empty() && !has_unsent())) return 0;
  // If the stream has broken, the reading side finds out, after what the peer sent before.
  const std::size_t taken = stream_->write_some(waiting, more).value_or(0);
  bytes_written_ += taken;
  stream_has_unsent_ = stream_->has_unsent();
  blocked_ = stream_has_unsent_ || taken < waiting.size() + more.size();
  const std::size_t from_outbox = std::min(taken, waiting.size());
  outbox_.consume(from_outbox);
  return taken - from_outbox;
}

}  // namespace minimpi::tcp
