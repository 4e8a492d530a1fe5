#pragma once

#include <memory>

#include "api/cpp/pending.hpp"
#include "membership/shrink.hpp"

namespace minimpi::embed {

// The operation behind shrink() and ishrink(). Its limit is no deadline for the whole: it is how
// long each answer may take.
class PendingShrink final : public Pending {
 public:
  explicit PendingShrink(GroupState& group) : Pending(group, {Scope::Kind::shrink}) {}

  Clock::time_point check(Clock::time_point now) override;
  std::shared_ptr<GroupState> take_successor() { return std::move(successor_); }

 private:
  void withdraw() override;
  void succeed();

  std::optional<membership::Shrink> shrink_;
  std::shared_ptr<GroupState> successor_;
};

}  // namespace minimpi::embed
