#pragma once

#include <cstddef>
#include <cstdint>

#include "runtime/envelope.hpp"
#include "runtime/error.hpp"

namespace minimpi {

// Names a send that needs an answer. Both ends count a sender's eager_sync and offer frames from 1,
// so a ticket is never sent with the frame that it names.
using Ticket = std::uint64_t;

enum class FrameKind : std::uint32_t {
  // From the sender of a message.
  eager = 1,   // envelope; the body is the message
  eager_sync,  // the same, and the sender waits for `close`
  rts,         // envelope; the body is an RtsBody
  data,        // ticket; the body is the next part of an accepted offer
  retract,     // ticket: forget the message if nothing has matched it
  abandon,     // ticket: no more of the message will come
  // From its receiver.
  cts,     // ticket: a receive has matched the offer, so send the data
  close,   // ticket and outcome: the send is over
  credit,  // this many bytes of eager messages have been received
  // From either.
  goodbye,  // the last frame of a rank that shuts down in good order
  request,  // envelope; the body is for the Server of its context
};

// What precedes every body. TCP sends it as it lies in memory.
struct Frame {
  FrameKind kind{};
  std::uint32_t size = 0;  // of the body
  Envelope envelope;

  // Frames that carry no envelope keep their arguments in its place.
  static Frame about(FrameKind kind, std::uint64_t number, Fault outcome = Fault::none) {
    return {kind, 0, {number, 0, static_cast<Tag>(outcome)}};
  }
  Ticket ticket() const { return envelope.context; }
  std::uint64_t credit() const { return envelope.context; }
  Fault outcome() const { return static_cast<Fault>(envelope.tag); }
};
static_assert(sizeof(Frame) == 24);

struct RtsBody {
  std::uint64_t size = 0;
  std::uint64_t address = 0;    // where a receiver on this host may read it itself, or 0
  std::uint64_t signature = 0;  // see Operation
};

// Longer messages take several `data` frames, so that other frames never wait long for their turn.
inline constexpr std::size_t kMaxFrameBody = std::size_t{1} << 20;

// What an eager message costs in credit: its bytes, and the record that keeps it if it is early.
constexpr std::size_t credit_for(std::size_t size) { return size + 256; }

}  // namespace minimpi
