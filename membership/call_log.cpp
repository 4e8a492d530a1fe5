#include "membership/call_log.hpp"

namespace minimpi::membership {
namespace {

// More than a broadcast's root can run ahead of a member that reads nothing, with the default
// `unexpected_limit`.
constexpr std::uint64_t kCallsKept = 1 << 18;

// Blocking calls end in order, so any tags will do. Nonblocking ones overlap, so theirs count.
//
//   blocking      | 1 | 0 | hash:30             |
//   nonblocking   | 1 | 1 | hash:18 | number:12 |
Tag tag_for(std::uint64_t hash, std::uint64_t number, bool blocking) {
  const std::uint64_t bits = hash >> 34;
  if (blocking) return static_cast<Tag>(0x8000'0000 | bits);
  const std::uint64_t count = number % CallLog::kDistinctTags;
  const auto tag = static_cast<Tag>(0xc000'0000 | (bits - bits % CallLog::kDistinctTags) | count);
  return tag != kAnyTag ? tag : tag - static_cast<Tag>(CallLog::kDistinctTags);
}

}  // namespace

CallLog::Entry CallLog::record(std::uint64_t arguments, bool blocking) {
  const std::uint64_t number = count();
  if (calls_.size() >= 2 * kCallsKept) confirm(number - kCallsKept);
  hash_ = derive_context(hash_, 2 * arguments + (blocking ? 1 : 0));
  calls_.push_back({static_cast<std::uint32_t>(hash_ & INT32_MAX), 0});
  return {number, tag_for(hash_, number, blocking)};
}

void CallLog::confirm(std::uint64_t number) {
  if (!holds(number)) return;
  forgotten_ = number + 1;
  // Erasing moves the rest, so it waits until it frees at least as much.
  const std::uint64_t unused = forgotten_ - first_;
  if (2 * unused < calls_.size()) return;
  calls_.erase(calls_.begin(), calls_.begin() + static_cast<std::ptrdiff_t>(unused));
  first_ = forgotten_;
}

std::optional<std::uint32_t> CallLog::fingerprint(std::uint64_t number) const {
  if (!holds(number)) return std::nullopt;
  return std::uint32_t{calls_[number - first_].fingerprint};
}

bool CallLog::mark_as_sent(std::uint64_t number) {
  if (!holds(number) || calls_[number - first_].sent != 0) return false;
  calls_[number - first_].sent = 1;
  return true;
}

}  // namespace minimpi::membership
