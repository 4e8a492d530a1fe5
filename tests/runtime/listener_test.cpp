#include "runtime/net/authenticated_listener.hpp"

#include <arpa/inet.h>
#include <gtest/gtest.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <future>
#include <random>

#include "runtime/error.hpp"
#include "runtime/net/dial.hpp"
#include "runtime/net/service_thread.hpp"

namespace minimpi {
namespace {

using Outcome = DialResult::Outcome;
using handshake::Answer;

// Rank 0 listens on loopback. It admits rank 1, and tells rank 3 that it has left.
class Listener : public ::testing::Test {
 protected:
  void open(bool same_user_only = false, Encryption encryption = Encryption::between_hosts) {
    const auto answer = [](Rank caller) {
      return caller == 1 ? Answer::admitted : caller == 3 ? Answer::left : Answer::declined;
    };
    listener->open({secret, 0, same_user_only, false, encryption}, 1,
                   {answer, [this](Rank, const AuthenticatedSocket& connection) {
                      connection.send_some(std::as_bytes(std::span("x", 1)));
                      ++admitted;
                    }});
  }

  Outcome call(const Identity& caller, Rank callee, std::vector<Endpoint> endpoints = {}) const {
    endpoints.push_back({"127.0.0.1", port});
    return dial({endpoints, caller, callee}, TimeLimit{}, {}).outcome;
  }

  os::Descriptor connect_stray() const {
    os::Descriptor stray(::socket(AF_INET, SOCK_STREAM, 0));
    const sockaddr_in address{AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {}};
    EXPECT_EQ(::connect(stray.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address),
              0);
    return stray;
  }

  const Secret secret = random_secret();
  std::atomic<int> admitted = 0;
  ServiceThread service;
  std::unique_ptr<AuthenticatedListener> listener =
      std::make_unique<AuthenticatedListener>(service, Endpoint{"127.0.0.1"});
  const int port = listener->port();
};

TEST_F(Listener, AdmitsOnlyTheRightCallerWithTheSecret) {
  open();
  EXPECT_EQ(call({random_secret(), 1}, 0), Outcome::other_secret);
  EXPECT_EQ(call({secret, 1}, 5), Outcome::other_secret);
  EXPECT_EQ(call({secret, 2}, 0), Outcome::declined);
  EXPECT_EQ(call({secret, 3}, 0), Outcome::left);
  EXPECT_EQ(admitted, 0);
  EXPECT_EQ(call({secret, 1}, 0), Outcome::connected);
  listener.reset();
  EXPECT_EQ(admitted, 1);
  EXPECT_EQ(call({secret, 1}, 0), Outcome::unreachable);
}

TEST_F(Listener, EachEndCanInsistOnTheSameUser) {
  open(/*same_user_only=*/true);
  EXPECT_EQ(call({secret, 1, true}, 0), Outcome::connected);
  if (::geteuid() != 0) GTEST_SKIP() << "only root can act as another user";
  std::jthread([&] {
    // Unlike seteuid(), this changes one thread only.
    ASSERT_EQ(::syscall(SYS_setresuid, -1, 65534, -1), 0);
    EXPECT_EQ(call({secret, 1, true}, 0), Outcome::other_user);
    EXPECT_EQ(call({secret, 1, false}, 0), Outcome::other_secret);
  }).join();
  listener.reset();
  EXPECT_EQ(admitted, 1);
  ::prctl(PR_SET_DUMPABLE, 1);  // which changing the user has turned off
}

// Whether rank 1's call is encrypted. The listener's first byte must arrive either way.
bool call_is_encrypted(const Secret& secret, int port, Encryption encryption) {
  const Identity caller{.secret = secret, .rank = 1, .encryption = encryption};
  const AuthenticatedSocket connection =
      dial({{{"127.0.0.1", port}}, caller}, TimeLimit{}, {}).connection;
  std::array<std::byte, 1> first{};
  while (connection.receive_some(first) == 0) TimeLimit().await(connection.get(), POLLIN, {});
  EXPECT_EQ(first[0], std::byte{'x'});
  return connection.tls != nullptr;
}

TEST_F(Listener, LoopbackIsPlainUnlessTheCallerAsks) {
  open();
  EXPECT_FALSE(call_is_encrypted(secret, port, Encryption::between_hosts));
  EXPECT_TRUE(call_is_encrypted(secret, port, Encryption::always));
}

TEST_F(Listener, ACallerCannotTurnEncryptionOff) {
  open(false, Encryption::always);
  EXPECT_TRUE(call_is_encrypted(secret, port, Encryption::off));
  EXPECT_EQ(call({random_secret(), 1}, 0), Outcome::other_secret);
  EXPECT_EQ(call({secret, 3}, 0), Outcome::left);
}

TEST_F(Listener, ASilentAddressDoesNotHoldUpTheRealOne) {
  open();
  const AuthenticatedListener silent(service, {"127.0.0.1"});
  EXPECT_EQ(call({secret, 1}, 0, {{"127.0.0.1", silent.port()}}), Outcome::connected);
}

TEST_F(Listener, StraysNeitherBlockCallersNorPileUp) {
  open();
  std::mt19937 random(1);
  std::vector<os::Descriptor> strays;
  for (int count = 0; count < 200; ++count) strays.push_back(connect_stray());
  for (int count = 0; count < 100; ++count) {
    std::string noise(random() % 200, 0);
    for (char& letter : noise) letter = static_cast<char>(random());
    ::send(connect_stray().get(), noise.data(), noise.size(), MSG_NOSIGNAL);
  }
  EXPECT_EQ(call({secret, 1}, 0), Outcome::connected);
  // The oldest silent one was hung up on, right after its challenge.
  std::array<char, 100> heard{};
  EXPECT_EQ(::recv(strays[0].get(), heard.data(), heard.size(), MSG_WAITALL),
            static_cast<ssize_t>(sizeof(handshake::Challenge)));
  listener.reset();
  EXPECT_EQ(admitted, 1);
}

TEST_F(Listener, TakesTheNextFreePortOfARange) {
  EXPECT_THROW(AuthenticatedListener(service, {"127.0.0.1", port}, port), Error);
  EXPECT_GT(AuthenticatedListener(service, {"127.0.0.1", port}, port + 100).port(), port);
}

TEST(Handshake, AResponseIsGoodForOneChallengeOnly) {
  const Secret secret = random_secret();
  const handshake::Challenge challenge = handshake::challenge();
  const handshake::Response response = handshake::respond(secret, challenge, 1, 0);
  EXPECT_TRUE(handshake::is_genuine(secret, challenge, response));
  EXPECT_FALSE(handshake::is_genuine(secret, handshake::challenge(), response));
  for (std::size_t byte = 0; byte < sizeof response; ++byte) {
    handshake::Response altered = response;
    reinterpret_cast<unsigned char*>(&altered)[byte] ^= 1;
    EXPECT_FALSE(handshake::is_genuine(secret, challenge, altered)) << "byte " << byte;
  }
}

TEST(Handshake, NoMutatedChallengeOrVerdictPasses) {
  const Secret secret = random_secret();
  std::mt19937 random(7);
  const auto mutated = [&](auto message) {
    reinterpret_cast<unsigned char*>(&message)[random() % sizeof message] ^= 1 + random() % 255;
    return message;
  };
  for (int round = 0; round < 500; ++round) {
    const handshake::Challenge challenge = handshake::challenge();
    const handshake::Response response = handshake::respond(secret, challenge, 1, 0);
    EXPECT_FALSE(handshake::is_genuine(
        secret, response, mutated(handshake::judge(secret, response, Answer::admitted))));
    try {
      EXPECT_FALSE(handshake::is_genuine(secret, challenge,
                                         handshake::respond(secret, mutated(challenge), 1, 0)));
    } catch (const Error& error) {
      EXPECT_EQ(error.fault(), Fault::protocol);
    }
  }
}

TEST(Handshake, EachConnectionHasAKeyOfItsOwn) {
  const Secret secret = random_secret();
  const handshake::Challenge challenge = handshake::challenge();
  const handshake::Response response = handshake::respond(secret, challenge, 1, 0);
  handshake::Response reflected = response;
  std::swap(reflected.caller, reflected.callee);
  const Secret key = handshake::tls_key(secret, challenge, response);
  EXPECT_NE(key, handshake::tls_key(secret, challenge, reflected));
  EXPECT_NE(key, handshake::tls_key(secret, handshake::challenge(), response));
  EXPECT_NE(key, handshake::tls_key(random_secret(), challenge, response));
}

TEST(Handshake, NamesAVersionMismatch) {
  handshake::Challenge challenge = handshake::challenge();
  challenge.preamble.version = 99;
  try {
    handshake::respond(random_secret(), challenge, 1, 0);
    FAIL();
  } catch (const Error& error) {
    EXPECT_NE(std::string(error.what()).find("version 99"), std::string::npos);
  }
}

}  // namespace
}  // namespace minimpi
