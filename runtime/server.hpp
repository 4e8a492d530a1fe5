#pragma once

#include "runtime/envelope.hpp"
#include "runtime/payload.hpp"

namespace minimpi {

// The longest message that may be sent with SendMode::request.
inline constexpr std::size_t kMaxRequest = 32 << 10;

// Takes the requests that peers send under one context, which need no matching receive. Register it
// with Communicator::serve() before any peer may send one: a request that nobody serves is dropped.
class Server {
 public:
  // Called from progress, possibly on the helper thread, for each request in the order in which its
  // source sent them. It may post operations, but must neither wait nor throw. `body` is aligned to
  // 8 bytes, and is valid until it returns.
  virtual void on_request(Rank source, Tag tag, ConstBytes body) = 0;
  // Whether the helper thread is to serve requests while the rank computes. If not, they may wait
  // for the rank's next call, and having the server costs nothing.
  virtual bool needs_help() const { return true; }

 protected:
  ~Server() = default;
};

}  // namespace minimpi
