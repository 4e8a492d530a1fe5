#pragma once

#include <memory>

#include "api/cpp/pending.hpp"

namespace minimpi::embed {

// Runs a group's Agreement, telling it who has gone and who has kept it waiting for too long.
class PendingShrink final : public Pending {
 public:
  explicit PendingShrink(GroupState& group) : Pending(group, {Scope::Kind::shrink}) {}

  Clock::time_point inspect(Clock::time_point now) override;
  void cancel() override;
  std::shared_ptr<GroupState> take_successor() { return std::move(successor_); }

 private:
  bool runs_out_of_patience(Clock::time_point now);
  void conclude();
  void warn_other_successors();

  std::shared_ptr<GroupState> successor_;
  std::size_t excluded_seen_ = SIZE_MAX;
  int ticks_ = 0;
  Clock::time_point next_tick_ = Clock::time_point::max();
};

}  // namespace minimpi::embed
