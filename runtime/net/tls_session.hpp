#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "runtime/net/secret.hpp"
#include "runtime/payload.hpp"

struct ssl_st;

namespace minimpi {

// One end of TLS 1.3 over a socket, with a key that both ends hold in place of certificates.
// No call waits, and one thread at a time may use it.
//
//   send_some     -> SSL_write -> outgoing_ -> socket
//   receive_some  <- SSL_read  <- incoming_ <- socket
//
// OpenSSL sees only the two buffers. So several records share a system call, and a write is never
// left half done inside OpenSSL, which would then have to be offered the same bytes again.
class TlsSession {
 public:
  enum class Role { client, server };
  // AES-GCM is safe for 2^24.5 records under one key (RFC 8446, section 5.5).
  static constexpr std::uint32_t kRecordsPerKey = 1 << 23;

  // Loads OpenSSL now and not for the first session. Both throw Fault::system if it is missing.
  static void prepare();
  // The socket stays the caller's.
  TlsSession(int socket, const Secret& key, Role role,
             std::uint32_t records_per_key = kRecordsPerKey);
  TlsSession(const TlsSession&) = delete;
  TlsSession& operator=(const TlsSession&) = delete;

  // Whether TLS's handshake is complete, or nothing if it has failed. Until then, call it whenever
  // the socket is readable.
  std::optional<bool> advance_handshake();

  // These return how many bytes moved, which may be 0, or nothing once the stream is over.
  std::optional<std::size_t> send_some(ConstBytes first, ConstBytes second = {});
  // Only bytes whose record has passed its check reach `into`.
  std::optional<std::size_t> receive_some(Bytes into);

  // Whether bytes that were taken still wait for the socket. Any send_some() moves them on.
  bool has_unsent() const { return !outgoing_.empty(); }
  // Whether receive_some() may have more to tell, even if the socket is not readable.
  bool has_unread() const { return has_unread_; }
  // Whether the stream ended because either end got a record that the other had not sent so.
  bool was_altered() const { return altered_; }

 private:
  struct Callbacks;
  struct Free {
    void operator()(ssl_st* ssl) const;
  };

  bool encrypt(ConstBytes piece);
  bool flush();
  bool fill();
  void note_no_result();

  const int socket_;
  const Secret key_;
  const std::uint32_t records_per_key_;
  std::uint32_t records_ = 0;  // sent under the present key
  std::unique_ptr<ssl_st, Free> ssl_;

  std::vector<std::byte> outgoing_;
  std::size_t sent_ = 0;  // of outgoing_
  std::vector<std::byte> incoming_;
  ConstBytes unread_;  // the part of incoming_ that OpenSSL has yet to take
  bool incoming_was_full_ = true;
  bool wants_input_ = false;  // OpenSSL has asked for more than there is
  bool has_unread_ = false;
  bool altered_ = false;
};

}  // namespace minimpi
