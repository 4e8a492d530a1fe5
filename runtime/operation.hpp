#pragma once

#include <cstddef>
#include <cstdint>

#include "runtime/envelope.hpp"
#include "runtime/fault.hpp"
#include "runtime/payload.hpp"
#include "runtime/support/list.hpp"

namespace minimpi {

enum class SendMode : std::uint8_t {
  standard,     // completes when the buffer may be reused
  urgent,       // the same, for a message that no other follows: it never waits to share a packet
  synchronous,  // completes only after a receive has matched
  request,      // urgent, and goes to the peer's Server instead of a receive
};

struct Operation;

// Told from Engine::progress(), never from inside a transport. It may post and destroy operations.
class CompletionHandler {
 public:
  virtual void on_done(Operation& operation) = 0;

 protected:
  ~CompletionHandler() = default;
};

// One send or receive. Its owner keeps it, and its payload, in place until done(); then it may be
// posted again.
struct Operation : Hook<Operation>, Hook<Envelope> {
  enum class Stage : std::uint8_t {
    done,
    posted,     // a receive that no message has matched
    queued,     // a send whose first frame has not wholly left
    announced,  // a send that waits for the receiver's answer
    sending,    // an accepted send, streaming its data
    receiving,  // a matched receive whose data is on its way
    ready,      // finished, and its handler is about to hear
  };

  bool done() const { return stage == Stage::done; }

  // The outcome. A receive's envelope turns from its pattern into that of the message.
  Envelope envelope;
  std::size_t bytes = 0;  // received; when truncated, as many as fitted
  Fault fault = Fault::none;

  // What was asked for. `peer` is a rank of the whole job, or kAnySource until matched.
  SendMode mode = SendMode::standard;
  Stage stage = Stage::done;
  Rank peer = 0;
  Payload payload;

  // Travels with a message that is not sent eagerly, for the layer that knows its type to check.
  std::uint64_t signature = 0;

  // Posting clears it. Set it afterwards, if the operation is not done yet.
  CompletionHandler* handler = nullptr;

  // The engine's own notes.
  std::uint64_t ticket = 0;  // posting order while posted; then the transfer's name
  std::size_t moved = 0;     // payload bytes so far
  bool cancelling = false;
  bool probes = false;  // it stands for a probe in a wait, and is never posted
};

// A message that has arrived and that no receive has taken.
struct Arrival {
  Envelope envelope;
  std::size_t size = 0;
};

// Throws the Error that says how a failed operation ended, and names its peer.
[[noreturn]] MINIMPI_PUBLIC void throw_failure(const Operation& operation);

}  // namespace minimpi
