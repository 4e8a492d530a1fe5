#pragma once

// Calling an AuthenticatedListener. A connection is handed on only once the listener has proved
// that it holds the secret, so it does no harm to try an address that leads somewhere else.

#include <chrono>
#include <functional>
#include <vector>

#include "runtime/net/authenticated_socket.hpp"
#include "runtime/net/endpoint.hpp"
#include "runtime/net/event_loop.hpp"
#include "runtime/net/time_limit.hpp"

namespace minimpi {

struct DialRequest {
  std::vector<Endpoint> endpoints;  // at least one; all are tried at once
  Identity caller;
  Rank callee = 0;
  // Bounds connecting, but not the handshake: a process that a debugger has stopped answers late.
  std::chrono::seconds patience{30};
};

struct DialResult {
  // From least to most telling, since several endpoints may each give one. The last three are the
  // callee's own answer. The others say nothing about it: a firewall can cause them too.
  enum class Outcome {
    unreachable,
    other_secret,  // the listener there has another secret, or is another rank
    other_user,
    short_secret,  // it is on another host, where this secret must not go
    declined,
    left,
    connected,
  };

  Outcome outcome = Outcome::unreachable;
  AuthenticatedSocket connection;
  std::string detail;    // what happened at each endpoint
  bool refused = false;  // the host of some endpoint said that nothing listens there
};

// The result comes on the loop. So does os::OutOfDescriptors, which is thrown there instead.
void dial(EventLoop& loop, DialRequest request, std::function<void(DialResult)> on_result);

// The same on the calling thread, which waits for the result.
DialResult dial(DialRequest request, const TimeLimit& limit, const TimeLimit::Overdue& overdue);

// A plain TCP connection to a server that is not minimpi's. Empty if there is none.
os::Descriptor connect_unauthenticated(const Endpoint& server, const TimeLimit& limit);

}  // namespace minimpi
