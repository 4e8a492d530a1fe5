#include "runtime/net/authenticated_listener.hpp"

#include <arpa/inet.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <atomic>
#include <future>
#include <random>

#include "runtime/error.hpp"
#include "runtime/net/handshake.hpp"

namespace minimpi {
namespace {

using Outcome = DialResult::Outcome;

// Rank 0 listens on loopback, and admits rank 1 only.
class GateTest : public ::testing::Test {
 protected:
  GateTest() {
    gate->open({secret, 0}, {[](Rank caller) { return caller == 1; },
                             [this](Rank, os::Descriptor) { ++welcomed; }});
  }

  Outcome call(const Identity& caller, Rank callee, std::vector<Endpoint> endpoints = {}) {
    endpoints.push_back({"127.0.0.1", port});
    const auto promise = std::make_shared<std::promise<Outcome>>();
    auto outcome = promise->get_future();
    dial(service, endpoints, caller, callee, std::chrono::seconds(30),
         [promise](const DialResult& result) { promise->set_value(result.outcome); });
    return outcome.get();
  }

  os::Descriptor connect_stray() const {
    os::Descriptor stray(::socket(AF_INET, SOCK_STREAM, 0));
    const sockaddr_in address{AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {}};
    EXPECT_EQ(::connect(stray.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address),
              0);
    return stray;
  }

  const Secret secret = random_secret();
  std::atomic<int> welcomed = 0;
  ServiceThread service;
  std::unique_ptr<AuthenticatedListener> gate =
      std::make_unique<AuthenticatedListener>(service, Endpoint{"127.0.0.1"});
  const int port = gate->port();
};

TEST_F(GateTest, AdmitsOnlyTheRightCallerWithTheSecret) {
  EXPECT_EQ(call({random_secret(), 1}, 0), Outcome::refused);
  EXPECT_EQ(call({secret, 1}, 5), Outcome::refused);
  EXPECT_EQ(call({secret, 2}, 0), Outcome::declined);
  EXPECT_EQ(welcomed, 0);
  EXPECT_EQ(call({secret, 1}, 0), Outcome::connected);
  gate.reset();
  EXPECT_EQ(welcomed, 1);
  EXPECT_EQ(call({secret, 1}, 0), Outcome::refused);
}

TEST_F(GateTest, ASilentDecoyAddressDoesNotHoldUpTheRealOne) {
  const AuthenticatedListener decoy(service, {"127.0.0.1"});
  EXPECT_EQ(call({secret, 1}, 0, {{"127.0.0.1", decoy.port()}}), Outcome::connected);
}

TEST_F(GateTest, StraysNeitherBlockCallersNorPileUp) {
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
  gate.reset();
  EXPECT_EQ(welcomed, 1);
}

TEST_F(GateTest, TakesTheNextFreePortOfARange) {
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
    EXPECT_FALSE(
        handshake::is_genuine(secret, response, mutated(handshake::judge(secret, response, true))));
    try {
      EXPECT_FALSE(handshake::is_genuine(secret, challenge,
                                         handshake::respond(secret, mutated(challenge), 1, 0)));
    } catch (const Error& error) {
      EXPECT_EQ(error.fault(), Fault::protocol);
    }
  }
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
