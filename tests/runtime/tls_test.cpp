#include <gtest/gtest.h>
#include <openssl/hmac.h>
#include <openssl/ssl.h>
#include <sys/socket.h>

#include <fstream>
#include <random>

#include "runtime/bootstrap/card.hpp"
#include "runtime/error.hpp"
#include "runtime/net/authenticated_socket.hpp"
#include "runtime/net/passphrase.hpp"

namespace minimpi {
namespace {

using Role = TlsSession::Role;
using Data = std::vector<std::byte>;

Data random_data(std::size_t size, unsigned seed) {
  std::mt19937 random(seed);
  Data data(size);
  for (std::byte& byte : data) byte = static_cast<std::byte>(random() % 255 + 1);
  return data;
}

// A session, and the other end of its socket.
struct TlsEnd {
  TlsEnd(const Secret& key, Role role, std::uint32_t records_per_key) {
    std::array<int, 2> ends{};
    EXPECT_EQ(::socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends.data()), 0);
    socket.reset(ends[0]);
    wire.reset(ends[1]);
    tls = std::make_unique<TlsSession>(socket.get(), key, role, records_per_key);
  }

  Data take(std::size_t most = 1 << 16) const {
    Data bytes(most);
    bytes.resize(os::receive_some(wire.get(), bytes).value_or(0));
    return bytes;
  }
  void give(ConstBytes bytes) const {
    if (bytes.empty()) return;
    EXPECT_EQ(os::send_some(wire.get(), bytes), bytes.size());
  }
  Data record_of(ConstBytes bytes) const {
    EXPECT_EQ(tls->send_some(bytes), bytes.size());
    return take();
  }

  os::Descriptor socket;
  os::Descriptor wire;
  std::unique_ptr<TlsSession> tls;
};

// Two sessions, between which the test carries the bytes.
struct TlsPair {
  explicit TlsPair(std::uint32_t records_per_key = TlsSession::kRecordsPerKey,
                   const Secret& client_key = {1})
      : client(client_key, Role::client, records_per_key),
        server({1}, Role::server, records_per_key) {
    for (int flight = 0; flight < 2; ++flight) {
      connected = client.tls->advance_handshake() == true;
      server.give(client.take());
      connected &= server.tls->advance_handshake() == true;
      client.give(server.take());
    }
  }

  // Gives the server these bytes. It must deliver `expected`, touch no more, and then fail.
  void expect_refusal(ConstBytes bytes, const Data& expected) const {
    server.give(bytes);
    Data buffer(1 << 16);
    std::size_t received = 0;
    for (int turn = 0; turn < 10; ++turn) {
      received += server.tls->receive_some(Bytes(buffer).subspan(received)).value_or(0);
    }
    EXPECT_EQ(server.tls->receive_some(buffer), std::nullopt);
    EXPECT_TRUE(server.tls->was_altered());
    EXPECT_EQ(received, expected.size());
    Data untouched = expected;
    untouched.resize(buffer.size());
    EXPECT_TRUE(buffer == untouched);
  }

  TlsEnd client;
  TlsEnd server;
  bool connected = false;
};

Data joined(Data first, const Data& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

TEST(Tls, CarriesAStreamInAnyPiecesThroughAFullSocketAndNewKeys) {
  const TlsPair pair(/*records_per_key=*/7);
  ASSERT_TRUE(pair.connected);
  const Data sent = random_data(2 << 20, 1);
  Data received(sent.size());
  ConstBytes to_send = sent;
  Bytes to_receive = received;
  std::mt19937 random(2);
  const auto size_up_to = [&](std::size_t most) {
    return std::min<std::size_t>(most, random() % (2 << random() % 18) + 1);
  };
  bool was_blocked = false;
  while (!to_receive.empty()) {
    const ConstBytes first = to_send.first(size_up_to(to_send.size()));
    const ConstBytes second =
        to_send.subspan(first.size(), size_up_to(to_send.size() - first.size()));
    to_send = to_send.subspan(pair.client.tls->send_some(first, second).value());
    was_blocked |= pair.client.tls->has_unsent();
    pair.server.give(pair.client.take(size_up_to(8 << 10)));
    do {
      const Bytes room = to_receive.first(size_up_to(to_receive.size()));
      to_receive = to_receive.subspan(pair.server.tls->receive_some(room).value());
    } while (pair.server.tls->has_unread());
  }
  EXPECT_TRUE(was_blocked);
  EXPECT_TRUE(received == sent);
}

TEST(Tls, ChangesItsKeyInTime) {
  const TlsPair pair(/*records_per_key=*/3);
  std::vector<std::size_t> sizes;
  for (int i = 0; i < 7; ++i) sizes.push_back(pair.client.record_of(Data(10)).size());
  // A record adds 22 bytes, and announcing a new key takes 27.
  EXPECT_EQ(sizes, (std::vector<std::size_t>{32, 32, 32, 59, 32, 32, 59}));
}

TEST(Tls, NoByteOfAnAlteredRecordArrives) {
  const Data good = random_data(100, 3);
  for (std::size_t byte = 0; byte < 32; ++byte) {
    SCOPED_TRACE(byte);
    const TlsPair pair;
    const Data first = pair.client.record_of(good);
    Data second = pair.client.record_of(random_data(10, 4));
    second.at(byte) ^= std::byte{1};
    // If it is the length that has grown, more must follow before that shows.
    pair.expect_refusal(joined(joined(first, second), pair.client.record_of(Data(300))), good);
    // The sender hears of it, and so does not take the receiver for dead.
    pair.client.give(pair.server.take());
    Data buffer(1);
    EXPECT_EQ(pair.client.tls->receive_some(buffer), std::nullopt);
    EXPECT_TRUE(pair.client.tls->was_altered());
  }
}

TEST(Tls, RefusesARecordThatIsRepeatedEarlyReflectedOrFromElsewhere) {
  const Data good = random_data(100, 5);
  const TlsPair repeated, early, reflected, elsewhere;
  const Data record = repeated.client.record_of(good);
  repeated.expect_refusal(joined(record, record), good);
  early.client.record_of(good);
  early.expect_refusal(early.client.record_of(good), {});
  reflected.expect_refusal(reflected.server.record_of(good), {});
  elsewhere.expect_refusal(record, {});
}

TEST(Tls, ACutRecordIsNotDelivered) {
  TlsPair pair;
  const Data record = pair.client.record_of(random_data(100, 6));
  pair.server.give(ConstBytes(record).first(record.size() - 1));
  pair.server.wire.reset();
  Data buffer(100);
  EXPECT_EQ(pair.server.tls->receive_some(buffer), 0U);
  EXPECT_EQ(pair.server.tls->receive_some(buffer), std::nullopt);
  EXPECT_EQ(buffer, Data(100));
}

TEST(Tls, NeedsTheSameKey) { EXPECT_FALSE(TlsPair(TlsSession::kRecordsPerKey, {2}).connected); }

TEST(Tls, ACertificateIsNoSubstituteForTheKey) {
  const std::shared_ptr<EVP_PKEY> key(EVP_PKEY_Q_keygen(nullptr, nullptr, "ED25519"),
                                      EVP_PKEY_free);
  const std::shared_ptr<X509> certificate(X509_new(), X509_free);
  X509_gmtime_adj(X509_getm_notBefore(certificate.get()), 0);
  X509_gmtime_adj(X509_getm_notAfter(certificate.get()), 3600);
  X509_set_pubkey(certificate.get(), key.get());
  ASSERT_GT(X509_sign(certificate.get(), key.get(), nullptr), 0);
  const std::shared_ptr<SSL_CTX> context(SSL_CTX_new(TLS_method()), SSL_CTX_free);
  const std::shared_ptr<SSL> server(SSL_new(context.get()), SSL_free);
  ASSERT_EQ(SSL_use_cert_and_key(server.get(), certificate.get(), key.get(), nullptr, 1), 1);

  const TlsEnd client({1}, Role::client, TlsSession::kRecordsPerKey);
  SSL_set_fd(server.get(), client.wire.get());
  EXPECT_EQ(client.tls->advance_handshake(), false);
  // The server has sent its certificate, and waits for the client's last word.
  EXPECT_EQ(SSL_get_error(server.get(), SSL_accept(server.get())), SSL_ERROR_WANT_READ);
  EXPECT_EQ(client.tls->advance_handshake(), std::nullopt);
}

TEST(Secrets, AreDerivedByHmac) {
  const Secret key = random_secret();
  for (const std::size_t size : {0, 1, 55, 56, 64, 1000}) {
    const std::string text(size, 't');
    Secret expected{};
    HMAC(EVP_sha256(), key.data(), key.size(), reinterpret_cast<const unsigned char*>(text.data()),
         size, expected.data(), nullptr);
    EXPECT_EQ(derive_secret(key, text), expected);
  }
}

TEST(Secrets, AndCardsSurviveAsText) {
  const Secret secret = random_secret();
  EXPECT_EQ(secret_from_text(secret_to_text(secret)), secret);
  EXPECT_THROW(secret_from_text(std::string(63, '0') + "g"), Error);
  EXPECT_EQ(to_base64("foob\xff\xfe"), "Zm9vYv_-");
  for (std::size_t size = 0; size < 8; ++size) {
    const std::string bytes(secret.begin(), secret.begin() + size);
    EXPECT_EQ(from_base64(to_base64(bytes)), bytes);
  }
  EXPECT_THROW(from_base64("Zm9v!"), Error);
}

TEST(Secrets, AreReadFromFilesWithOrWithoutALastNewline) {
  const std::string path = ::testing::TempDir() + secret_to_text(random_secret());
  const auto identity_in = [&](const std::string& contents) {
    std::ofstream(path) << contents;
    return identity_from(read_passphrase(path), 0, Encryption::between_hosts);
  };
  const std::string text(kShortestPassphrase, 's');
  EXPECT_FALSE(identity_in(text).this_host_only);
  EXPECT_EQ(identity_in(text + "\n").secret, identity_in(text).secret);
  EXPECT_EQ(identity_in(text + "\r\n").secret, identity_in(text).secret);
  EXPECT_NE(identity_in(text + "\nmore").secret, identity_in(text).secret);
  EXPECT_TRUE(identity_in(text.substr(1) + "\n").this_host_only);
  EXPECT_THROW(identity_in("\n"), Error);
  EXPECT_THROW(identity_in(std::string(5000, 's')), Error);
  std::remove(path.c_str());
  EXPECT_THROW(read_passphrase(path), Error);
  EXPECT_THROW(read_passphrase(::testing::TempDir()), Error);
}

}  // namespace
}  // namespace minimpi
