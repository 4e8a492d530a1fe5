#pragma once

#include "membership/group_health.hpp"

namespace minimpi::membership {

// One attempt to agree on a group's successor, and on some flags. It runs the group's Agreement,
// and tells it who has gone and who has kept it waiting for too long.
class Shrink {
 public:
  enum class Outcome : std::uint8_t {
    pending,
    shrunk,
    expelled,  // the others go on without this member
    minority,  // too few have answered; another attempt may follow
  };

  // `patience` is how long a living member may take for each answer; without it, for ever.
  Shrink(GroupHealth& group, std::optional<Clock::duration> patience, Agreement::Flags flags = 0)
      : group_(group), patience_(patience), flags_(flags) {}

  // Call whenever a message has arrived, and by next_look() in any case. Let the engine read all
  // that it can first: a member that was frozen then hears of its exclusion before it decides.
  Outcome advance(Clock::time_point now);
  Clock::time_point next_look() const { return next_tick_; }
  // Leaves the others to go on without this member.
  void give_up();

  // Once shrunk: the new group, and why it is broken from the start, if it is.
  Communicator successor() const;
  std::optional<Cause> successor_failure() const;
  // The bitwise AND of the flags of the new group's members.
  Agreement::Flags flags() const { return group_.agreement().common_flags(); }

 private:
  bool exclude_lost_members(Clock::time_point now);
  bool has_waited(Clock::duration patience, Clock::time_point now);
  void warn_other_successors();
  void withdraw_from(const Communicator& successor,
                     const std::function<bool(Rank job_rank)>& is_told);

  GroupHealth& group_;
  std::optional<Clock::duration> patience_;
  Agreement::Flags flags_;
  std::size_t stage_seen_ = SIZE_MAX;
  int ticks_ = 0;
  Clock::time_point next_tick_ = kNever;
};

// A group has only one Agreement. To agree on flags again and again, members shrink a new copy of
// their group each time, under this context, and ignore its successor.
ContextId agreement_context(ContextId group, std::uint64_t earlier_agreements);

}  // namespace minimpi::membership
