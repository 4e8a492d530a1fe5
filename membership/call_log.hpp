#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "runtime/communicator.hpp"

namespace minimpi::membership {

// The collectives that this member has begun in one group, as a running hash of their arguments.
// Members that make the same calls have the same hash, or fingerprint, after each.
//
// A collective's messages are tagged with its fingerprint, so members that disagree never take each
// other's data, and the check costs no message. They wait instead. A member that has waited for a
// while sends its fingerprint round the group (see Membership), and each looks it up in its log.
class CallLog {
 public:
  struct Entry {
    std::uint64_t number;  // from 0
    Tag tag;               // always negative
  };

  // The tags of any this many calls in a row differ, unless both calls block.
  static constexpr std::uint64_t kDistinctTags = 1 << 12;

  explicit CallLog(Communicator group) : group_(std::move(group)) {}

  const Communicator& group() const { return group_; }
  std::uint64_t count() const { return first_ + calls_.size(); }
  bool empty() const { return forgotten_ == count(); }

  // `arguments` is a hash of all that the members must agree on.
  Entry record(std::uint64_t arguments, bool blocking);
  // Forgets the calls up to this one, which needed every member and has succeeded.
  void confirm(std::uint64_t number);
  // Nothing if the call is forgotten, or yet to be made.
  std::optional<std::uint32_t> fingerprint(std::uint64_t number) const;
  // True the first time for each call in the log, so that its fingerprint goes round only once.
  bool mark_as_sent(std::uint64_t number);

 private:
  struct Record {
    std::uint32_t fingerprint : 31;
    std::uint32_t sent : 1;
  };

  bool holds(std::uint64_t number) const { return number >= forgotten_ && number < count(); }

  Communicator group_;
  std::uint64_t hash_ = 0;
  std::uint64_t first_ = 0;      // the number of calls_[0]
  std::uint64_t forgotten_ = 0;  // how many calls are; the last of them may still be in calls_
  std::vector<Record> calls_;
};

}  // namespace minimpi::membership
