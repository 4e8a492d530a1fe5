#pragma once

#include <functional>

#include "membership/cause.hpp"
#include "membership/membership.hpp"

namespace minimpi::membership {

// What one member knows of the failures in one group. Ranks are the group's.
//
//   sound --a collective fails, or a member dies--> broken --revoke()--> revoked
//
// A broken group's collectives fail, and a revoked one's messages too. Whoever takes either step
// tells all the others why, and so does each who hears of it. So nobody waits for a member that has
// given up. For the same reason a group is revoked with its parent.
class GroupHealth {
 public:
  // `on_change` is called when waiting operations may have a new reason to fail, and must not
  // throw. The parent must outlive this.
  GroupHealth(Membership& membership, const Communicator& comm, GroupHealth* parent,
              std::function<void()> on_change);
  GroupHealth(const GroupHealth&) = delete;
  GroupHealth& operator=(const GroupHealth&) = delete;

  Membership& membership() const { return membership_; }
  const Communicator& comm() const { return comm_; }
  std::optional<Rank> rank_of(Rank job_rank) const;
  // Fault::none while the member is believed to be there.
  Fault fate_of(Rank rank) const { return comm_.engine().fate_of(comm_.job_rank(rank)); }

  // Acts on the notices and deaths that have come.
  void update(Clock::time_point now);
  // A quick test, which reads no notices.
  bool seems_sound() const {
    return !cause_ && deaths_seen_ == comm_.engine().job().deaths &&
           revocations_seen_ == membership_.revocations;
  }

  // Why the group is broken, if it is. The first cause stays.
  const std::optional<Cause>& cause() const { return cause_; }
  bool revoked() const { return revoked_; }
  void mark_broken(Cause cause) noexcept;
  // The cause counts only if the group was sound.
  void revoke(Cause cause) noexcept;

  // The members whose deaths update() has found, in that order.
  const std::vector<Rank>& dead() const { return dead_; }
  // Why a receive from any source should fail, if it should. Each death fails one such receive,
  // which may have been meant for the dead member; and all fail once nobody is left to send.
  std::optional<Cause> take_any_source_failure();

  // A roll call finds whom to blame for a collective's deadline, since the member that it waits for
  // may itself be waiting. Returns when the members were asked, which may be a moment ago.
  Clock::time_point call_roll(Clock::time_point now);
  Cause absent_since(Clock::time_point asked) const;
  // A member answers for this group only while it waits in one of its collectives.
  void count_waiting_collectives(int change) { waiting_collectives_ += change; }

  // The agreement on the group's successor. It listens even before this member joins it.
  Agreement& agreement();

 private:
  void hear(const Notice& notice, Clock::time_point now);
  void hear_of_failure(const Notice& notice);
  void note_deaths();
  void follow_parent(Clock::time_point now);
  std::optional<Cause> last_departure() const;
  void tell_others() noexcept;

  Membership& membership_;
  Communicator comm_;
  NoticeReader notices_;
  GroupHealth* parent_;
  std::function<void()> on_change_;

  std::optional<Cause> cause_;
  bool revoked_ = false;
  bool others_know_ = true;  // of the latest step to broken or revoked
  unsigned revocations_seen_ = 0;

  unsigned deaths_seen_ = 0;
  std::vector<Rank> dead_;
  std::size_t deaths_reported_ = 0;  // to receives from any source
  bool alone_ = false;

  int waiting_collectives_ = 0;
  Clock::time_point roll_called_;
  std::vector<Clock::time_point> answered_at_;
  std::optional<Agreement> agreement_;
};

// The notices that tell of a failure, and of a step of the agreement.
Notice failure_notice(Notice::Kind kind, const Cause& cause);
Notice agreement_notice(Agreement::Step step, int subject, Agreement::Flags flags = 0);

}  // namespace minimpi::membership
