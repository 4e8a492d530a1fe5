#pragma once

#include "runtime/payload.hpp"
#include "runtime/protocol/frame.hpp"

namespace minimpi {

// The outgoing half of a reliable, ordered channel to one peer: all that the protocol needs of a
// transport. The incoming half calls Protocol::on_frame.
class Link {
 public:
  // Writes as much of the frame as fits now, and returns whether that finished it. `cursor` is the
  // link's own note of how far it got, and is 0 as long as nothing has left.
  virtual bool write(const Frame& frame, const Payload& body, std::size_t& cursor) = 0;

  // Copies from the peer's memory without its help. False if that cannot be done.
  virtual bool read_remote(std::uint64_t /*address*/, Bytes /*out*/) { return false; }
  // Makes the peer's read_remote fail from now on, even one that has begun. A frame that says an
  // offer is withdrawn may have to wait for room, and this cannot.
  virtual void hide_addresses() {}

  // A frame whose body is no longer than this is written whole or not at all.
  std::size_t whole_limit = 0;
  // Longer messages wait for their receive.
  std::size_t eager_limit = 0;
  // Whether the peer may use read_remote on us.
  bool shows_addresses = false;

 protected:
  ~Link() = default;
};

}  // namespace minimpi
