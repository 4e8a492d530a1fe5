#pragma once

#include <array>
#include <cstdint>

#include "runtime/net/secret.hpp"

// How both ends of a connection prove that they hold the job's secret without showing it:
//
//   listener -> caller   Challenge   a fresh nonce
//   caller -> listener   Response    who calls whom, a second nonce, and a MAC over all of it
//   listener -> caller   Verdict     an answer, and a MAC over that and the response
//
// If either end wants encryption, a first verdict says `encrypt`. Then comes the handshake of TLS,
// with the listener as its client, and the final verdict is the first thing that TLS carries.
//
// Each message has a fixed size and is sent as it lies in memory. Nothing here does I/O.
namespace minimpi::handshake {

// Covers the handshake and every frame that follows it.
inline constexpr std::uint32_t kProtocolVersion = 2;

using Nonce = std::array<unsigned char, 16>;
using Mac = Secret;

struct Preamble {
  std::array<char, 4> magic = {'m', 'M', 'P', 'I'};
  std::uint32_t version = kProtocolVersion;
};

struct Challenge {
  Preamble preamble;
  Nonce nonce{};
};

struct Response {
  Preamble preamble;
  std::int32_t caller = 0;  // ranks; an agent is called as -1
  std::int32_t callee = 0;
  std::uint32_t wants_encryption = 0;
  Nonce nonce{};
  Mac mac{};
};

enum class Answer : std::uint32_t {
  declined,  // the listener has a connection with the caller, or is making one
  admitted,
  left,      // it has shut down in good order
  given_up,  // it could not reach the caller, and goes on without it
  encrypt,   // the answer will come through TLS
};

struct Verdict {
  Answer answer = Answer::declined;
  Mac mac{};
};

Challenge challenge();

// Throws Fault::protocol if the listener is not minimpi, or speaks another version.
Response respond(const Secret& secret, const Challenge& challenge, std::int32_t caller,
                 std::int32_t callee, bool wants_encryption = false);
bool is_genuine(const Secret& secret, const Challenge& challenge, const Response& response);

Verdict judge(const Secret& secret, const Response& response, Answer answer);
bool is_genuine(const Secret& secret, const Response& response, const Verdict& verdict);

// The pre-shared key for TLS. It depends on both ranks and both nonces, so records of one
// connection mean nothing on any other.
Secret tls_key(const Secret& secret, const Challenge& challenge, const Response& response);

}  // namespace minimpi::handshake
