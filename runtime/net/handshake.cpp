#include "runtime/net/handshake.hpp"

#include <sodium/crypto_auth_hmacsha256.h>
#include <sodium/crypto_verify_32.h>

#include <bit>
#include <type_traits>

#include "runtime/error.hpp"

namespace minimpi::handshake {
namespace {

static_assert(std::endian::native == std::endian::little, "the wire format is little-endian");

template <class... Parts>
Mac mac_of(const Secret& secret, const Parts&... parts) {
  static_assert((std::has_unique_object_representations_v<Parts> && ...), "no padding");
  crypto_auth_hmacsha256_state state;
  crypto_auth_hmacsha256_init(&state, secret.data(), secret.size());
  (crypto_auth_hmacsha256_update(&state, reinterpret_cast<const unsigned char*>(&parts),
                                 sizeof parts),
   ...);
  Mac mac;
  crypto_auth_hmacsha256_final(&state, mac.data());
  return mac;
}

// The leading letters keep a response's MAC from ever serving as a verdict's.
Mac response_mac(const Secret& secret, const Challenge& challenge, const Response& response) {
  return mac_of(secret, 'R', challenge, response.preamble, response.caller, response.callee,
                response.nonce);
}

Mac verdict_mac(const Secret& secret, const Response& response, Answer answer) {
  return mac_of(secret, 'V', response, answer);
}

bool same_mac(const Mac& left, const Mac& right) {
  return crypto_verify_32(left.data(), right.data()) == 0;
}

Nonce fresh_nonce() {
  Nonce nonce;
  fill_randomly(nonce);
  return nonce;
}

}  // namespace

Challenge challenge() { return {{}, fresh_nonce()}; }

Response respond(const Secret& secret, const Challenge& challenge, std::int32_t caller,
                 std::int32_t callee) {
  if (challenge.preamble.magic != Preamble{}.magic) {
    fail(Fault::protocol, "the program that listens there is not minimpi");
  }
  if (challenge.preamble.version != kProtocolVersion) {
    fail(Fault::protocol, "the peer speaks protocol version {} and this minimpi version {}",
         challenge.preamble.version, kProtocolVersion);
  }
  Response response{{}, caller, callee, fresh_nonce(), {}};
  response.mac = response_mac(secret, challenge, response);
  return response;
}

bool is_genuine(const Secret& secret, const Challenge& challenge, const Response& response) {
  return same_mac(response.mac, response_mac(secret, challenge, response));
}

Verdict judge(const Secret& secret, const Response& response, Answer answer) {
  return {answer, verdict_mac(secret, response, answer)};
}

bool is_genuine(const Secret& secret, const Response& response, const Verdict& verdict) {
  return same_mac(verdict.mac, verdict_mac(secret, response, verdict.answer));
}

}  // namespace minimpi::handshake
