// Loading OpenSSL and starting its algorithms would add a quarter to the time of a one-host launch.
// So this file uses only its bare SHA-256, which needs neither: see cmake/Dependencies.cmake.
#include "runtime/net/secret.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <openssl/crypto.h>
#include <openssl/sha.h>
#include <unistd.h>

#include <charconv>
#include <cstring>

#include "runtime/error.hpp"
#include "runtime/os/descriptor.hpp"

namespace minimpi {
namespace {

// One of the two passes of HMAC (RFC 2104): the hash of the masked key and then the bytes.
Secret hash_after_key(const Secret& key, unsigned char mask, const void* bytes, std::size_t size) {
  std::array<unsigned char, SHA256_CBLOCK> block;
  block.fill(mask);
  for (std::size_t i = 0; i < key.size(); ++i) block[i] ^= key[i];
  SHA256_CTX state;
  SHA256_Init(&state);
  SHA256_Update(&state, block.data(), block.size());
  SHA256_Update(&state, bytes, size);
  Secret hash;
  SHA256_Final(hash.data(), &state);
  return hash;
}

}  // namespace

void fill_randomly(std::span<unsigned char> bytes) {
  os::checked(::getentropy(bytes.data(), bytes.size()), "get random numbers");
}

Secret random_secret() {
  Secret secret;
  fill_randomly(secret);
  return secret;
}

Secret derive_secret(const Secret& key, std::string_view text) {
  const Secret inner = hash_after_key(key, 0x36, text.data(), text.size());
  return hash_after_key(key, 0x5c, inner.data(), inner.size());
}

bool same_secret(const Secret& left, const Secret& right) {
  return CRYPTO_memcmp(left.data(), right.data(), left.size()) == 0;
}

std::uint64_t digest_of(std::string_view text) {
  std::uint64_t digest = 0;
  std::memcpy(&digest, derive_secret({}, text).data(), sizeof digest);
  return digest;
}

std::string secret_to_text(const Secret& secret) {
  return fmt::format("{:02x}", fmt::join(secret, ""));
}

Secret secret_from_text(std::string_view text) {
  Secret secret{};
  bool readable = text.size() == 2 * secret.size();
  for (std::size_t i = 0; readable && i < secret.size(); ++i) {
    const char* const digits = &text[2 * i];
    readable = std::from_chars(digits, digits + 2, secret[i], 16).ptr == digits + 2;
  }
  if (!readable) fail(Fault::protocol, "the job's secret is missing or malformed");
  return secret;
}

}  // namespace minimpi
