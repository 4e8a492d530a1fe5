#pragma once

#include <memory>

#include "runtime/net/tls_session.hpp"
#include "runtime/os/socket.hpp"

namespace minimpi {

// A connection whose handshake has succeeded, and its encryption if it has any. The methods are
// those of TlsSession. Before waiting for the socket, mind has_unread() and has_unsent(): bytes may
// be waiting in the session, even in a new one.
struct AuthenticatedSocket {
  explicit operator bool() const { return static_cast<bool>(descriptor); }
  int get() const { return descriptor.get(); }

  std::optional<std::size_t> send_some(ConstBytes first, ConstBytes second = {}) const {
    return tls ? tls->send_some(first, second) : os::send_some(get(), first, second);
  }
  std::optional<std::size_t> receive_some(Bytes into) const {
    return tls ? tls->receive_some(into) : os::receive_some(get(), into);
  }
  bool has_unsent() const { return tls && tls->has_unsent(); }
  bool has_unread() const { return tls && tls->has_unread(); }
  bool was_altered() const { return tls && tls->was_altered(); }

  os::Descriptor descriptor = {};
  std::unique_ptr<TlsSession> tls = {};  // null if the connection is plain
};

}  // namespace minimpi
