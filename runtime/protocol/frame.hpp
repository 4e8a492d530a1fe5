#pragma once

#include <cstddef>
#include <cstdint>

#include "runtime/envelope.hpp"
#include "runtime/error.hpp"

namespace minimpi {

// Names a send that needs an answer. Both ends count a sender's eager_sync and rts frames from 1,
// so a ticket is never sent with the frame that it names.
using Ticket = std::uint64_t;

enum class FrameKind : std::uint16_t {
  // From the sender of a message.
  eager = 1,   // envelope; the body is the message
  eager_sync,  // the same, and the sender waits for `close`
  rts,         // request to send: envelope; the body is an RtsBody
  data,        // ticket; the body is the next part of a message that is clear to send
  retract,     // ticket: forget the message if nothing has matched it
  abandon,     // ticket: no more of the message will come
  // From its receiver.
  cts,     // clear to send: a receive has matched this ticket, so send the data
  close,   // ticket and outcome: the send is over
  credit,  // this many bytes of eager messages have been received
  // From either.
  goodbye,   // the last frame of a rank that shuts down in good order
  request,   // envelope; the body is for the Server of its context
  grant,     // the window of credit grows by this many bytes
  setup,     // between the two ends of a transport; the protocol never sees it
  may_exit,  // 1 if the end of this rank would now be in good order, 0 if no longer
};

// Whether the writer of such a frame goes on to wait for its reader.
constexpr bool needs_answer(FrameKind kind) {
  return kind == FrameKind::eager_sync || kind == FrameKind::rts || kind == FrameKind::retract ||
         kind == FrameKind::cts || kind == FrameKind::request;
}

// What precedes every body. TCP sends it as it lies in memory.
struct Frame {
  FrameKind kind{};
  std::uint16_t flags = 0;  // for the transport's own use
  std::uint32_t size = 0;   // of the body
  Envelope envelope;

  static Frame of(FrameKind kind, const Envelope& envelope, std::size_t size) {
    return {kind, 0, static_cast<std::uint32_t>(size), envelope};
  }
  // Frames that carry no envelope keep their arguments in its place.
  static Frame about(FrameKind kind, std::uint64_t number, Fault outcome = Fault::none) {
    return of(kind, {number, 0, static_cast<Tag>(outcome)}, 0);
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

}  // namespace minimpi
