#include "runtime/net/handshake.hpp"

#include <bit>
#include <type_traits>

#include "runtime/error.hpp"

namespace minimpi::handshake {
namespace {

static_assert(std::endian::native == std::endian::little, "the wire format is little-endian");

template <class... Parts>
Mac mac_of(const Secret& secret, const Parts&... parts) {
  static_assert((std::has_unique_object_representations_v<Parts> && ...), "no padding");
  std::string bytes;
  (bytes.append(reinterpret_cast<const char*>(&parts), sizeof parts), ...);
  return derive_secret(derive_secret(secret, "handshake"), bytes);
}

// The leading letters keep a MAC for one purpose from ever serving another.
Mac response_mac(const Secret& secret, const Challenge& challenge, const Response& response) {
  return mac_of(secret, 'R', challenge, response.preamble, response.caller, response.callee,
                response.wants_encryption, response.nonce);
}

Mac verdict_mac(const Secret& secret, const Response& response, Answer answer) {
  return mac_of(secret, 'V', response, answer);
}

Nonce fresh_nonce() {
  Nonce nonce;
  fill_randomly(nonce);
  return nonce;
}

}  // namespace

Challenge challenge() { return {{}, fresh_nonce()}; }

Response respond(const Secret& secret, const Challenge& challenge, std::int32_t caller,
                 std::int32_t callee, bool wants_encryption) {
  if (challenge.preamble.magic != Preamble{}.magic) {
    fail(Fault::protocol, "the program that listens there is not minimpi");
  }
  if (challenge.preamble.version != kProtocolVersion) {
    fail(Fault::protocol, "the peer speaks protocol version {} and this minimpi version {}",
         challenge.preamble.version, kProtocolVersion);
  }
  Response response{{}, caller, callee, wants_encryption ? 1U : 0U, fresh_nonce(), {}};
  response.mac = response_mac(secret, challenge, response);
  return response;
}

bool is_genuine(const Secret& secret, const Challenge& challenge, const Response& response) {
  return same_secret(response.mac, response_mac(secret, challenge, response));
}

Verdict judge(const Secret& secret, const Response& response, Answer answer) {
  return {answer, verdict_mac(secret, response, answer)};
}

bool is_genuine(const Secret& secret, const Response& response, const Verdict& verdict) {
  return same_secret(verdict.mac, verdict_mac(secret, response, verdict.answer));
}

Secret tls_key(const Secret& secret, const Challenge& challenge, const Response& response) {
  return mac_of(secret, 'K', challenge, response);
}

}  // namespace minimpi::handshake
