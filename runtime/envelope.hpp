#pragma once

#include <cstdint>

namespace minimpi {

using Rank = std::int32_t;
using Tag = std::int32_t;
using ContextId = std::uint64_t;

// The wildcards have the MPI ABI's values. Every other tag, negative ones too, is an ordinary tag.
inline constexpr Rank kAnySource = -1;
inline constexpr Tag kAnyTag = -2;

// What a receive selects a message by. `source` is the sender's rank in the communicator.
struct Envelope {
  ContextId context = 0;
  Rank source = 0;
  Tag tag = 0;

  friend bool operator==(const Envelope&, const Envelope&) = default;
};

inline bool matches(const Envelope& pattern, const Envelope& message) {
  return pattern.context == message.context &&
         (pattern.source == message.source || pattern.source == kAnySource) &&
         (pattern.tag == message.tag || pattern.tag == kAnyTag);
}

// The id of `parent`'s child number `salt`. Every member computes the same one without a message.
// Siblings never collide, and any two other ids do with probability 2^-64.
constexpr ContextId derive_context(ContextId parent, std::uint64_t salt) {
  const auto mix = [](std::uint64_t bits) {  // SplitMix64's finaliser, a bijection
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31);
  };
  return mix(mix(parent + 0x9e3779b97f4a7c15) + salt);
}

}  // namespace minimpi
