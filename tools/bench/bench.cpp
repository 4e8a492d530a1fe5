#include "bench.hpp"

#include <chrono>
#include <cstring>
#include <numeric>

namespace bench {
namespace {

constexpr std::size_t word_bytes = sizeof(std::uint64_t);

// Odd constants, so that every byte of a word changes with the seed and with the position.
constexpr std::uint64_t seed_factor = 0x9e3779b97f4a7c15;
constexpr std::uint64_t word_step = 0xd1342543de82ef95;

}  // namespace

std::string size_name(std::size_t bytes) {
  if (bytes >= MiB && bytes % MiB == 0) return std::to_string(bytes / MiB) + "M";
  if (bytes >= KiB && bytes % KiB == 0) return std::to_string(bytes / KiB) + "K";
  return std::to_string(bytes);
}

void fill(void* data, std::size_t bytes, std::uint64_t seed) {
  auto* at = static_cast<unsigned char*>(data);
  std::uint64_t word = seed * seed_factor;
  for (; bytes >= word_bytes; bytes -= word_bytes, at += word_bytes, word += word_step) {
    std::memcpy(at, &word, word_bytes);
  }
  std::memcpy(at, &word, bytes);
}

bool holds(const void* data, std::size_t bytes, std::uint64_t seed) {
  const auto* at = static_cast<const unsigned char*>(data);
  std::uint64_t word = seed * seed_factor;
  std::uint64_t difference = 0;
  for (; bytes >= word_bytes; bytes -= word_bytes, at += word_bytes, word += word_step) {
    std::uint64_t found = 0;
    std::memcpy(&found, at, word_bytes);
    difference |= found ^ word;
  }
  return difference == 0 && std::memcmp(at, &word, bytes) == 0;
}

void read(const void* data, std::size_t bytes) {
  const auto* at = static_cast<const unsigned char*>(data);
  const volatile unsigned char sink =
      std::accumulate(at, at + bytes, static_cast<unsigned char>(0), std::bit_xor<unsigned char>());
  static_cast<void>(sink);
}

double seconds_now() {
  // Counted from the first call, so that a double keeps nanoseconds.
  static const auto origin = std::chrono::steady_clock::now();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - origin).count();
}

std::vector<Topic::Function>& Topic::all() {
  static std::vector<Function> topics;
  return topics;
}

}  // namespace bench
