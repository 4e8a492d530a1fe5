#pragma once

#include <functional>
#include <optional>

#include "runtime/payload.hpp"

namespace minimpi::tcp {

// The reliable stream of bytes under a connection. No call waits.
class ByteStream {
 public:
  virtual ~ByteStream() = default;

  // These return how many bytes moved, which may be 0, or nothing once the stream is over.
  virtual std::optional<std::size_t> read_some(Bytes into) = 0;
  virtual std::optional<std::size_t> write_some(ConstBytes first, ConstBytes second) = 0;

  // An encrypted stream keeps bytes of its own, of which its socket knows nothing. Any write moves
  // the unsent ones on, even an empty write.
  virtual bool has_unsent() const = 0;
  virtual bool has_unread() const = 0;
  // Whether it is over because somebody has changed it on its way.
  virtual bool was_altered() const = 0;

  // Each calls back once, on whichever thread runs the event loop then.
  virtual void when_readable(std::function<void()> callback) = 0;
  virtual void when_writable(std::function<void()> callback) = 0;

  // The socket at the bottom, for questions to the kernel.
  virtual int socket() const = 0;
};

}  // namespace minimpi::tcp
