#pragma once

#include "membership/group_health.hpp"

namespace minimpi::membership {

// One attempt to replace a revoked group. It runs the group's Agreement, and tells it who has gone
// and who has kept it waiting for too long.
class Shrink {
 public:
  enum class Outcome : std::uint8_t {
    pending,
    shrunk,
    expelled,  // the others go on without this member
    minority,  // too few have answered; another attempt may follow
  };

  // `patience` is how long a living member may take for each answer; without it, for ever.
  Shrink(GroupHealth& group, std::optional<Clock::duration> patience)
      : group_(group), patience_(patience) {}

  // Call whenever a message has arrived, and by next_look() in any case. Let the engine read all
  // that it can first: a member that was frozen then hears of its exclusion before it decides.
  Outcome advance(Clock::time_point now);
  Clock::time_point next_look() const { return next_tick_; }
  // Leaves the others to go on without this member.
  void give_up();

  // Once shrunk: the new group, and why it is broken from the start, if it is.
  Communicator successor() const;
  std::optional<Cause> successor_failure() const;

 private:
  bool exclude_lost_members(Clock::time_point now);
  bool has_waited(Clock::duration patience, Clock::time_point now);
  void warn_other_successors();
  void withdraw_from(const Communicator& successor,
                     const std::function<bool(Rank job_rank)>& is_told);

  GroupHealth& group_;
  std::optional<Clock::duration> patience_;
  std::size_t stage_seen_ = SIZE_MAX;
  int ticks_ = 0;
  Clock::time_point next_tick_ = kNever;
};

}  // namespace minimpi::membership
