#pragma once

#include <functional>
#include <memory>

#include "runtime/net/authenticated_socket.hpp"
#include "runtime/net/endpoint.hpp"
#include "runtime/net/event_loop.hpp"
#include "runtime/net/handshake.hpp"

namespace minimpi {

// A listening socket that hands a connection on only once its caller has proved that it holds the
// secret. Agents, ranks and forming groups all listen with it; dial() is its counterpart.
// Between them they also set up encryption, if either one's Identity asks for it.
//
// Strangers can neither hold up real callers nor use up descriptors: each handshake has a time
// limit, and when too many are open the oldest is dropped. A real caller that is dropped calls
// again. If the process runs out of descriptors, the listener closes, so that no caller waits for
// ever, and os::OutOfDescriptors is thrown on the loop; but see Shortage.
class AuthenticatedListener {
 public:
  // Both run on the loop.
  struct Handlers {
    std::function<handshake::Answer(Rank caller)> answer;
    std::function<void(Rank caller, AuthenticatedSocket connection)> admitted;
  };

  // What running out of descriptors does. A listener whose callers have time limits of their own
  // can keep them waiting until it is over.
  enum class Shortage { closes, delays_callers };

  // Binds the first free port from `where.port` to `last_port`; any port if both are 0.
  AuthenticatedListener(EventLoop& loop, const Endpoint& where, int last_port = 0);
  AuthenticatedListener(const AuthenticatedListener&) = delete;
  AuthenticatedListener& operator=(const AuthenticatedListener&) = delete;
  // After it, no handler runs. Not to be called from the loop of a service thread.
  ~AuthenticatedListener();

  int port() const;
  // Until this is called, callers wait in the kernel's queue. `callers` may come at once.
  void open(const Identity& identity, Rank callers, Handlers handlers,
            Shortage shortage = Shortage::closes);

 private:
  class Acceptor;
  EventLoop& loop_;
  std::shared_ptr<Acceptor> acceptor_;
};

}  // namespace minimpi
