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

#include "runtime/net/authenticated_socket.hpp"
#include "runtime/net/endpoint.hpp"
#include "runtime/net/handshake.hpp"
#include "runtime/os/addresses.hpp"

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
  if (error == std::errc::bad_message) {
    return "the encrypted stream was altered, or one host's openssl.cnf forbids TLS 1.3 with "
           "AES-128-GCM and a shared key";
  }
  return error == asio::error::eof ? "it hung up" : std::generic_category().message(error.value());
}

// One end of a connection, for as long as its handshake lasts.
struct HandshakeSocket : std::enable_shared_from_this<HandshakeSocket> {
  using Step = std::function<void(std::error_code)>;

  explicit HandshakeSocket(asio::io_context& context) : socket(context), timer(context) {}

  // Whether the secret may be used on this connection at all.
  bool suits(const Identity& own) {
    return !own.this_host_only || os::stays_on_host(socket.native_handle());
  }
  bool wants_encryption(const Identity& own) {
    if (own.encryption != Encryption::between_hosts) return own.encryption == Encryption::always;
    return !os::stays_on_host(socket.native_handle());
  }

  // A handshake is far smaller than a socket's buffer, so writing it never waits.
  template <class Message>
  void write(const Message& message) {
    const ConstBytes bytes = std::as_bytes(std::span(&message, 1));
    tls ? tls->send_some(bytes) : os::send_some(socket.native_handle(), bytes);
  }
  template <class Message>
  void read(Message& message, const Step& next) {
    read_bytes(std::as_writable_bytes(std::span(&message, 1)), next);
  }
  void read_bytes(Bytes bytes, const Step& next) {
    if (!tls) {
      return asio::async_read(socket, asio::buffer(bytes.data(), bytes.size()),
                              [next](std::error_code error, std::size_t) { next(error); });
    }
    // A message is one record, so it comes whole or not at all.
    const auto attempt = [this, bytes] {
      const std::optional<std::size_t> count = tls->receive_some(bytes);
      return count ? std::optional(*count != 0) : std::nullopt;
    };
    repeat_on_input(attempt, next);
  }

  void start_tls(const Secret& secret, TlsSession::Role role, const Step& next) {
    tls = std::make_unique<TlsSession>(socket.native_handle(),
                                       handshake::tls_key(secret, challenge, response), role);
    repeat_on_input([this] { return tls->advance_handshake(); }, next);
  }

  // `attempt` returns whether it is done, or nothing if the encrypted stream is over.
  void repeat_on_input(const std::function<std::optional<bool>()>& attempt, const Step& next) {
    if (!socket.is_open()) return next(asio::error::operation_aborted);
    const std::optional<bool> done = attempt();
    if (!done && tls->was_altered()) return next(std::make_error_code(std::errc::bad_message));
    if (!done) return next(asio::error::eof);
    if (*done) return next({});
    socket.async_wait(asio::socket_base::wait_read,
                      [self = shared_from_this(), attempt, next](std::error_code) {
                        self->repeat_on_input(attempt, next);
                      });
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
  AuthenticatedSocket release() {
    timer.cancel();
    return {os::Descriptor(socket.release()), std::move(tls)};
  }

  AnyStream::socket socket;
  asio::steady_timer timer;
  handshake::Challenge challenge;
  handshake::Response response;
  handshake::Verdict verdict;
  std::unique_ptr<TlsSession> tls;
};

}  // namespace minimpi
