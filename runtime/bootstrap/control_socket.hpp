#pragma once

#include <optional>

#include "runtime/bootstrap/control.hpp"
#include "runtime/net/authenticated_socket.hpp"
#include "runtime/net/time_limit.hpp"

namespace minimpi::control {

// Control messages over a socket, for a thread that waits for them. Unless it is encrypted, one
// thread may send while another receives.
class Socket {
 public:
  explicit Socket(AuthenticatedSocket socket) : socket_(std::move(socket)) {}

  int descriptor() const { return socket_.get(); }
  bool hung_up() const;

  // Returns false if the other end has gone.
  bool send(const Message& message, const TimeLimit& limit = {},
            const TimeLimit::Overdue& overdue = {});
  // Sends as much as fits without waiting, for a last word.
  void send_if_room(const Message& message);
  // The same for a signal handler, on a socket that is not encrypted. It does not allocate.
  void send_from_handler(Kind kind, ConstBytes body) const;
  // Returns nothing if the other end has gone.
  std::optional<Message> receive(const TimeLimit& limit, const TimeLimit::Overdue& overdue);
  // Returns nothing also if no whole message has come yet; ended() tells which it is. Wait for the
  // descriptor only after this has returned nothing.
  std::optional<Message> try_receive();
  bool ended() const { return ended_; }

 private:
  AuthenticatedSocket socket_;
  Parser parser_;
  bool ended_ = false;
};

}  // namespace minimpi::control
