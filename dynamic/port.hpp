#pragma once

#include <variant>

#include "dynamic/inbox.hpp"
#include "dynamic/texts.hpp"
#include "runtime/bootstrap/control_socket.hpp"
#include "runtime/net/authenticated_listener.hpp"

// A port is where the leader of one group waits for that of another. Its name says all that a
// caller needs, and whoever knows it may connect:
//
//   minimpi/<key>/<network>/<TCP port>,<address>,<address>...
//
// A caller on the same network, which is to say in the same container of the same machine, calls a
// Unix socket whose name follows from the key.
//
// A leader stops waiting if its own `group` is revoked, or loses a member.
namespace minimpi::dynamic {

// That of MPICH's ABI, less the final NUL. The standard ABI allows more.
inline constexpr std::size_t kLongestPortName = 255;

class Port {
 public:
  enum class Reach { this_host, any_host };
  using Shortage = AuthenticatedListener::Shortage;

  Port(Runtime& runtime, Reach reach, Shortage shortage = Shortage::closes);

  const std::string& name() const { return name_; }
  // Waits for a caller. Callers are taken in the order in which they came.
  Swap accept(const Communicator& group);
  // Returns a function that has one accept() throw this problem. Any thread may call that.
  std::function<void(const std::string& problem)> interrupter() const;

 private:
  using Event = std::variant<control::Socket, std::string>;

  Runtime& runtime_;
  std::string name_;
  std::shared_ptr<Inbox<Event>> events_;
  std::unique_ptr<AuthenticatedListener> unix_listener_;
  std::unique_ptr<AuthenticatedListener> tcp_listener_;
};

// Calls a port, and waits until the deadline for its owner to accept.
Swap call_port(Runtime& runtime, const Communicator& group, std::string_view name,
               Clock::time_point deadline);

// For two processes that share a socket of their own, on which this leaves nothing behind.
Swap call_through_socket(Runtime& runtime, const Communicator& self, int socket);

}  // namespace minimpi::dynamic
