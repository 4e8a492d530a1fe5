#include "runtime/net/tls_session.hpp"

#include <algorithm>
#include <cstring>

#include "runtime/error.hpp"
#include "runtime/net/openssl.hpp"
#include "runtime/os/socket.hpp"

namespace minimpi {
namespace {

// Four records fit into the 64 KiB that the kernel hands to a network device at once. Sending them
// before the next are encrypted lets the receiver work meanwhile; the first batch is half as long,
// so that it can begin sooner.
constexpr std::size_t kRecordBody = 16000;
constexpr std::size_t kFullBatch = 4 * kRecordBody;
constexpr std::size_t kSmallestRead = 8 << 10;
constexpr std::size_t kLargestRead = 64 << 10;

void require_of_openssl(bool succeeded) {
  if (succeeded) return;
  OpenSsl::get().ERR_clear_error();
  fail(Fault::system, "OpenSSL cannot set up TLS 1.3 with AES-128-GCM");
}

}  // namespace

// What OpenSSL calls, and the settings of all sessions. A BIO is its name for a source and sink of
// bytes.
struct TlsSession::Callbacks {
  static const Callbacks& get() {
    static const Callbacks callbacks;
    return callbacks;
  }

  Callbacks() {
    require_of_openssl(context != nullptr && buffers != nullptr);
    require_of_openssl(
        openssl.SSL_CTX_ctrl(context, SSL_CTRL_SET_MIN_PROTO_VERSION, TLS1_3_VERSION, nullptr) &&
        openssl.SSL_CTX_set_ciphersuites(context, "TLS_AES_128_GCM_SHA256"));
    // Whatever the host's configuration says, each session exchanges fresh keys. So a secret that
    // leaks later does not open a recording.
    openssl.SSL_CTX_clear_options(context, SSL_OP_ALLOW_NO_DHE_KEX);
    openssl.SSL_CTX_set_num_tickets(context, 0);
    openssl.SSL_CTX_ctrl(context, SSL_CTRL_SET_SESS_CACHE_MODE, SSL_SESS_CACHE_OFF, nullptr);
    openssl.SSL_CTX_set_psk_use_session_callback(context, offer_key);
    openssl.SSL_CTX_set_psk_find_session_callback(context, find_key);
    openssl.BIO_meth_set_read(buffers, read);
    openssl.BIO_meth_set_write(buffers, write);
    openssl.BIO_meth_set_ctrl(buffers, [](BIO*, int command, long, void*) -> long {
      return command == BIO_CTRL_FLUSH ? 1 : 0;
    });
  }

  static TlsSession& owner(BIO* bio) {
    return *static_cast<TlsSession*>(OpenSsl::get().BIO_get_data(bio));
  }

  static int read(BIO* bio, char* into, int size) {
    TlsSession& self = owner(bio);
    if (self.unread_.empty()) {
      self.wants_input_ = true;
      OpenSsl::get().BIO_set_flags(bio, BIO_FLAGS_READ | BIO_FLAGS_SHOULD_RETRY);
      return -1;
    }
    const std::size_t count = std::min<std::size_t>(size, self.unread_.size());
    std::memcpy(into, self.unread_.data(), count);
    self.unread_ = self.unread_.subspan(count);
    return static_cast<int>(count);
  }

  static int write(BIO* bio, const char* bytes, int size) try {
    std::vector<std::byte>& outgoing = owner(bio).outgoing_;
    const auto* const start = reinterpret_cast<const std::byte*>(bytes);
    outgoing.insert(outgoing.end(), start, start + size);
    return size;
  } catch (const std::bad_alloc&) {
    return -1;
  }

  // OpenSSL takes a pre-shared key in the form of an earlier session.
  static int find_key(SSL* ssl, const unsigned char* /*name*/, std::size_t /*size*/,
                      SSL_SESSION** session) {
    constexpr std::array<unsigned char, 2> kAes128GcmSha256 = {0x13, 0x01};
    const OpenSsl& library = OpenSsl::get();
    const Secret& key = owner(library.SSL_get_rbio(ssl)).key_;
    *session = library.SSL_SESSION_new();
    if (*session == nullptr) return 0;
    library.SSL_SESSION_set1_master_key(*session, key.data(), key.size());
    library.SSL_SESSION_set_cipher(*session, library.SSL_CIPHER_find(ssl, kAes128GcmSha256.data()));
    return library.SSL_SESSION_set_protocol_version(*session, TLS1_3_VERSION);
  }

  static int offer_key(SSL* ssl, const EVP_MD* /*hash*/, const unsigned char** name,
                       std::size_t* size, SSL_SESSION** session) {
    constexpr std::string_view kName = "minimpi";
    *name = reinterpret_cast<const unsigned char*>(kName.data());
    *size = kName.size();
    return find_key(ssl, *name, *size, session);
  }

  const OpenSsl& openssl = OpenSsl::get();
  SSL_CTX* const context = openssl.SSL_CTX_new(openssl.TLS_method());
  BIO_METHOD* const buffers = openssl.BIO_meth_new(BIO_TYPE_SOURCE_SINK, "minimpi");
};

void TlsSession::Free::operator()(SSL* ssl) const { OpenSsl::get().SSL_free(ssl); }

void TlsSession::prepare() { Callbacks::get(); }

TlsSession::TlsSession(int socket, const Secret& key, Role role, std::uint32_t records_per_key)
    : socket_(socket), key_(key), records_per_key_(records_per_key) {
  const auto& [openssl, context, buffers] = Callbacks::get();
  ssl_.reset(openssl.SSL_new(context));
  BIO* const bio = ssl_ ? openssl.BIO_new(buffers) : nullptr;
  require_of_openssl(bio != nullptr);
  openssl.BIO_set_data(bio, this);
  openssl.SSL_set_bio(ssl_.get(), bio, bio);
  if (role == Role::server) {
    openssl.SSL_set_accept_state(ssl_.get());
  } else {
    openssl.SSL_set_connect_state(ssl_.get());
    // A server without the key could show a certificate instead. None is trusted, so that fails.
    openssl.SSL_set_verify(ssl_.get(), SSL_VERIFY_PEER, nullptr);
  }
}

std::optional<bool> TlsSession::advance_handshake() {
  if (!fill()) return std::nullopt;
  wants_input_ = false;
  const bool complete = OpenSsl::get().SSL_do_handshake(ssl_.get()) == 1;
  if (!complete) note_no_result();
  has_unread_ = !unread_.empty();
  // These few hundred bytes always fit into a new socket.
  return flush() && !altered_ ? std::optional(complete) : std::nullopt;
}

std::optional<std::size_t> TlsSession::send_some(ConstBytes first, ConstBytes second) {
  if (altered_ || !flush()) return std::nullopt;
  std::size_t taken = 0;
  while (!has_unsent() && first.size() + second.size() != 0) {
    const std::size_t batch = taken == 0 ? kFullBatch / 2 : kFullBatch;
    while (outgoing_.size() < batch && first.size() + second.size() != 0) {
      ConstBytes& part = first.empty() ? second : first;
      const std::size_t size = std::min({part.size(), kRecordBody, batch - outgoing_.size()});
      if (!encrypt(part.first(size))) return std::nullopt;
      part = part.subspan(size);
      taken += size;
    }
    if (!flush()) return std::nullopt;
  }
  return taken;
}

// Appends one record to outgoing_.
bool TlsSession::encrypt(ConstBytes piece) {
  const OpenSsl& openssl = OpenSsl::get();
  if (records_ == records_per_key_ &&
      openssl.SSL_key_update(ssl_.get(), SSL_KEY_UPDATE_NOT_REQUESTED) == 1) {
    records_ = 0;
  }
  ++records_;
  if (records_ <= records_per_key_ &&
      openssl.SSL_write(ssl_.get(), piece.data(), static_cast<int>(piece.size())) > 0) {
    return true;
  }
  // Memory has run out. Whoever waits to read, at either end, must learn that the stream is over.
  openssl.ERR_clear_error();
  os::hang_up(socket_);
  return false;
}

// Returns false if the stream is over.
bool TlsSession::flush() {
  if (outgoing_.empty()) return true;
  const auto count = os::send_some(socket_, ConstBytes(outgoing_).subspan(sent_));
  sent_ += count.value_or(0);
  if (sent_ == outgoing_.size()) {
    outgoing_.clear();
    sent_ = 0;
  }
  return count.has_value();
}

std::optional<std::size_t> TlsSession::receive_some(Bytes into) {
  if (altered_ || (!has_unread_ && !fill())) return std::nullopt;
  const OpenSsl& openssl = OpenSsl::get();
  has_unread_ |= !unread_.empty();
  std::size_t received = 0;
  while (has_unread_ && !altered_ && received < into.size()) {
    const auto room = static_cast<int>(std::min(into.size() - received, kLargestRead));
    wants_input_ = false;
    const int count = openssl.SSL_read(ssl_.get(), &into[received], room);
    if (count > 0) {
      received += count;
    } else {
      note_no_result();
    }
    has_unread_ = altered_ || !unread_.empty() || openssl.SSL_pending(ssl_.get()) != 0;
  }
  return received == 0 && altered_ ? std::nullopt : std::optional(received);
}

// Reads the socket once. Returns false if the stream is over.
bool TlsSession::fill() {
  if (!unread_.empty()) return true;
  // It grows with the traffic, since a rank may have thousands of peers that say little.
  if (incoming_was_full_) {
    incoming_.resize(std::clamp(2 * incoming_.size(), kSmallestRead, kLargestRead));
  }
  const std::optional<std::size_t> count = os::receive_some(socket_, incoming_);
  unread_ = ConstBytes(incoming_).first(count.value_or(0));
  incoming_was_full_ = unread_.size() == incoming_.size();
  return count.has_value();
}

// OpenSSL has returned without a result. Unless it lacks input, it has refused a record.
void TlsSession::note_no_result() {
  if (wants_input_) return;
  altered_ = true;
  OpenSsl::get().ERR_clear_error();  // the thread's, in which the program may look for its own
  flush();                           // the alert that tells the other end
}

}  // namespace minimpi
