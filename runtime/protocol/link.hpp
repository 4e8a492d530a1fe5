#pragma once

#include <optional>

#include "runtime/payload.hpp"
#include "runtime/protocol/frame.hpp"

namespace minimpi {

// The outgoing half of a reliable, ordered path to one peer: all that the protocol needs of a
// transport. The incoming half calls Protocol::on_frame.
class Link {
 public:
  // Writes the frame whole, or returns false having done nothing. Unless it is urgent, it may wait
  // a moment for the frames that follow.
  virtual bool try_write(const Frame& frame, const Payload& body, bool urgent) = 0;
  // Writes as much of the frame as fits now, and returns whether that finished it. `cursor` is the
  // link's own note of how far it got, and is 0 as long as nothing has left.
  virtual bool write(const Frame& frame, const Payload& body, std::size_t& cursor) = 0;

  // Tells the peer that this rank cannot go on with it, which it takes for this rank's death.
  virtual void cut() {}

  // The rest is for links whose peer can read a long message straight from its sender's memory.

  // What the peer passes to read_remote() for these bytes, or 0.
  virtual std::uint64_t address_for_peer(ConstBytes /*bytes*/) const { return 0; }
  // Whether reading from there beats having the data sent. If not, it is for a busy sender only.
  virtual bool prefers_remote_read(std::uint64_t /*address*/) const { return false; }
  // Copies from the peer's memory without its help. False if that cannot be done.
  virtual bool read_remote(std::uint64_t /*address*/, Bytes /*out*/) { return false; }
  // Makes the peer's read_remote() fail from now on, even one that has begun. A frame that says a
  // send is withdrawn may have to wait for room, and this cannot.
  virtual void hide_addresses() {}

  // Longer messages wait for their receive.
  std::size_t eager_limit = 0;
  // The credit that both ends start with, if they are in different jobs. See CreditBudget.
  std::optional<std::size_t> first_window;

 protected:
  ~Link() = default;
};

}  // namespace minimpi
