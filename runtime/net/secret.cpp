#include "runtime/net/secret.hpp"

#include <sodium/core.h>
#include <sodium/crypto_generichash.h>
#include <sodium/randombytes.h>
#include <sodium/utils.h>

#include <cstring>

#include "runtime/error.hpp"

namespace minimpi {
namespace {

// libsodium is safe for threads only after this, which may be repeated.
void start_sodium() {
  if (sodium_init() < 0) fail(Fault::system, "cannot initialize libsodium");
}

}  // namespace

void fill_randomly(std::span<unsigned char> bytes) {
  start_sodium();
  randombytes_buf(bytes.data(), bytes.size());
}

Secret random_secret() {
  Secret secret;
  fill_randomly(secret);
  return secret;
}

Secret derive_secret(const Secret& key, std::string_view text) {
  start_sodium();
  Secret hash;
  crypto_generichash(hash.data(), hash.size(), reinterpret_cast<const unsigned char*>(text.data()),
                     text.size(), key.data(), key.size());
  return hash;
}

std::uint64_t digest_of(std::string_view text) {
  std::uint64_t digest = 0;
  std::memcpy(&digest, derive_secret({}, text).data(), sizeof digest);
  return digest;
}

std::string secret_to_text(const Secret& secret) {
  std::array<char, 2 * sizeof secret + 1> text{};
  return sodium_bin2hex(text.data(), text.size(), secret.data(), secret.size());
}

Secret secret_from_text(std::string_view text) {
  Secret secret{};
  if (text.size() != 2 * secret.size() ||
      sodium_hex2bin(secret.data(), secret.size(), text.data(), text.size(), nullptr, nullptr,
                     nullptr) != 0) {
    fail(Fault::protocol, "the job's secret is missing or malformed");
  }
  return secret;
}

}  // namespace minimpi
