#pragma once

#include <vector>

#include "runtime/engine.hpp"
#include "runtime/protocol/frame.hpp"
#include "runtime/transport/tcp/burst_predictor.hpp"
#include "runtime/transport/tcp/byte_stream.hpp"

namespace minimpi::tcp {

// In Frame::flags: the frames after this one may be waiting at their sender.
inline constexpr std::uint16_t kMoreMayFollow = 1;
// Up to this size a body is copied, which lets it share a system call with others.
inline constexpr std::size_t kShortBody = 16 << 10;

// Bytes that are waiting for a stream to take them.
class Outbox {
 public:
  Bytes bytes() { return {storage_.data() + start_, end_ - start_}; }
  std::size_t size() const { return end_ - start_; }
  // Room for the caller to fill.
  Bytes extend(std::size_t size);
  void consume(std::size_t size);

 private:
  std::vector<std::byte> storage_;
  std::size_t start_ = 0;
  std::size_t end_ = 0;
};

// Writes frames into a byte stream, back to back: each is a Frame and then its body. Until there is
// a stream, short ones wait in the outbox.
class FrameWriter {
 public:
  explicit FrameWriter(bool batches_sends) : batches_sends_(batches_sends) {}

  // `first` goes before whatever is waiting.
  void attach(ByteStream& stream, const Frame& first);
  void detach();

  // As in Link. `polls` counts the transport's, since a poll ends a burst.
  bool try_write(Frame frame, const Payload& body, bool urgent, std::uint64_t polls);
  bool write(const Frame& frame, const Payload& body, std::size_t& cursor);
  // Writes all that the stream will take. Returns whether it took any.
  bool flush();

  bool has_unsent() const { return outbox_.size() != 0 || stream_has_unsent_; }
  // Whether the stream would not send all of the last write.
  bool blocked() const { return blocked_; }
  std::uint64_t bytes_accepted() const { return bytes_written_ + outbox_.size(); }

 private:
  bool write_long(const Frame& frame, const Payload& body, std::size_t& cursor);
  bool make_room();
  void append(const Frame& frame, const Payload& body);
  std::size_t write_out(ConstBytes more = {});

  ByteStream* stream_ = nullptr;
  Outbox outbox_;
  std::uint64_t bytes_written_ = 0;
  bool blocked_ = false;
  bool stream_has_unsent_ = false;

  bool batches_sends_;
  BurstPredictor predictor_;
  std::uint64_t polls_at_last_send_ = 0;
  Clock::time_point last_send_;
  Clock::time_point last_write_;
  bool announced_more_ = false;     // on the last frame
  std::size_t last_held_size_ = 0;  // of the last frame, if it is being held back
};

}  // namespace minimpi::tcp
