#pragma once

#include <memory>

#include "runtime/net/authenticated_socket.hpp"
#include "runtime/progress/doorbell.hpp"
#include "runtime/transport/tcp/byte_stream.hpp"

namespace minimpi::tcp {

// The Asio event loop of a rank's data sockets. The rank polls it itself, so a packet wakes no
// thread. Only while the rank sleeps does a thread wait in the loop, to ring its doorbell.
class SocketLoop {
 public:
  explicit SocketLoop(Doorbell& doorbell);
  SocketLoop(const SocketLoop&) = delete;
  SocketLoop& operator=(const SocketLoop&) = delete;
  ~SocketLoop();

  // The stream must be destroyed before the loop.
  std::unique_ptr<ByteStream> adopt(AuthenticatedSocket socket);
  // Runs the callbacks of the streams that are ready.
  void poll();
  // Has the next callback run in the background, and the doorbell rung after it.
  void ring_at_next_event();
  // Once this returns, no callback runs in the background.
  void stop();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace minimpi::tcp
