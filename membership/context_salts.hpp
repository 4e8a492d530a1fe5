#pragma once

#include <cstdint>

// The second arguments of derive_context() that this layer uses. They lie in the middle of the
// range, since a group numbers its children from 0 and its collectives take the topmost values.
namespace minimpi::membership {

inline constexpr std::uint64_t kNoticeSalt = std::uint64_t{1} << 63;  // notices about one group
inline constexpr std::uint64_t kRankNoticeSalt = kNoticeSalt + 1;  // notices to a rank as a whole
inline constexpr std::uint64_t kAgreementSalt = kNoticeSalt + 2;
inline constexpr std::uint64_t kRegroupSalt = kNoticeSalt + 3;
inline constexpr std::uint64_t kJoinSalt = kNoticeSalt + 4;
inline constexpr std::uint64_t kShrinkSalt = kNoticeSalt + 5;  // and all the values above it

}  // namespace minimpi::membership
