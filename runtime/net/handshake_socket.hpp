#pragma once

// What the listener and the dialler share. Only they include this.

#include <asio/generic/stream_protocol.hpp>
#include <asio/io_context.hpp>
#include <asio/ip/tcp.hpp>
#include <asio/local/stream_protocol.hpp>
#include <asio/read.hpp>
#include <asio/steady_timer.hpp>
#include <functional>
#include <memory>

#include "runtime/net/endpoint.hpp"
#include "runtime/net/handshake.hpp"
#include "runtime/os/socket.hpp"

namespace minimpi {

// TCP and Unix sockets alike.
using AnyStream = asio::generic::stream_protocol;

inline AnyStream::endpoint to_asio(const std::string& address, int port) {
  if (address.starts_with('@')) {
    return asio::local::stream_protocol::endpoint('\0' + address.substr(1));
  }
  return asio::ip::tcp::endpoint(asio::ip::make_address(address), static_cast<std::uint16_t>(port));
}

// Asio's own error categories are statics, which exit() may destroy while a loop still runs.
inline std::string text_of(std::error_code error) {
  return error == asio::error::eof ? "it hung up" : std::generic_category().message(error.value());
}

// One end of a connection, for as long as its handshake lasts.
struct HandshakeSocket : std::enable_shared_from_this<HandshakeSocket> {
  using Step = std::function<void(std::error_code)>;

  explicit HandshakeSocket(asio::io_context& context) : socket(context), timer(context) {}

  // A handshake is far smaller than a socket's buffer, so writing it never waits.
  template <class Message>
  void write(const Message& message) {
    os::send_some(socket.native_handle(), std::as_bytes(std::span(&message, 1)));
  }
  template <class Message>
  void read(Message& message, const Step& next) {
    read_bytes(asio::buffer(&message, sizeof message), next);
  }
  void read_bytes(asio::mutable_buffer bytes, Step next) {
    asio::async_read(socket, bytes,
                     [step = std::move(next)](std::error_code error, std::size_t) { step(error); });
  }

  // Closing makes the step that is under way end with an error.
  void close() {
    std::error_code ignored;
    socket.close(ignored);
    timer.cancel();
  }
  void close_after(std::chrono::seconds limit) {
    timer.expires_after(limit);
    timer.async_wait([self = shared_from_this()](std::error_code cancelled) {
      if (!cancelled) self->close();
    });
  }
  os::Descriptor release() {
    timer.cancel();
    return os::Descriptor(socket.release());
  }

  AnyStream::socket socket;
  asio::steady_timer timer;
  handshake::Challenge challenge;
  handshake::Response response;
  handshake::Verdict verdict;
};

}  // namespace minimpi
