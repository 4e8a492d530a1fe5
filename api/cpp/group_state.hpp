#pragma once

#include <deque>
#include <mutex>
#include <unordered_set>

#include "api/cpp/member.hpp"
#include "api/cpp/pending.hpp"
#include "api/cpp/request_state.hpp"
#include "collectives/team.hpp"
#include "membership/group_health.hpp"
#include "topo/topology.hpp"

namespace minimpi::embed {

// Most waits end here, with no look at the clock or at notices. Returns whether this one has.
template <class Condition>
bool wait_briefly(Engine& engine, Condition holds) {
  constexpr int kMostPolls = 32;
  for (int polls = 0; !holds(); ++polls) {
    if (polls == kMostPolls || !engine.await_progress(kBriefly)) return false;
  }
  return true;
}

// A group's place in the series that join(), shrink() and regroup() give.
struct Lineage {
  std::uint64_t epoch = 0;
  // The members of the latest group in the series that all of them are known to have been in.
  Members confirmed = {};
  std::shared_ptr<const std::vector<std::byte>> handed_state = {};  // if this member is new in it
  // A later group that this member has moved on to, but that the program has not been given.
  std::shared_ptr<GroupState> stand_in = {};
  bool regrouping = false;
  bool replaced = false;
};

// What is behind a Group: its communicator, its health, and the operations that wait in it. It
// turns the group's failures into those operations' errors. Except for making and destroying it,
// use it under its member's lock. Ranks are the group's.
class GroupState : public Hook<GroupState>, public std::enable_shared_from_this<GroupState> {
 public:
  // A group with a parent is revoked with it.
  GroupState(std::shared_ptr<Member> member, const Communicator& comm,
             std::shared_ptr<GroupState> parent = nullptr);
  ~GroupState();

  Member& member() const { return *member_; }
  Engine& engine() const { return comm().engine(); }
  const Communicator& comm() const { return health_.comm(); }
  membership::GroupHealth& health() { return health_; }
  membership::CallLog& calls() { return *calls_; }
  Team& team() { return *team_; }
  [[nodiscard]] std::unique_lock<ProgressLock> lock() const { return std::unique_lock(lock_); }

  // All members make a group's children in the same order.
  ContextId next_context() { return derive_context(comm().context(), children_++); }
  std::shared_ptr<GroupState> child(const Communicator& comm);
  // The group that a shrink puts in this one's place.
  std::shared_ptr<GroupState> successor(const Communicator& comm) const;
  // The same members, for the collectives of regroup(). It takes the lock itself, and must not
  // outlive this group.
  std::shared_ptr<GroupState> regrouping_copy();
  // The same members, with an Agreement of their own for one agree().
  std::shared_ptr<GroupState> next_agreement_copy();

  const MemberCard& card_of(Rank rank) const { return member_->cards[comm().job_rank(rank)]; }
  std::vector<std::string> names() const;
  // Whether it is the group of a join(), or a successor of that.
  bool is_whole() const { return whole_; }
  void make_whole(std::uint64_t epoch);
  // Members that have moved to a new runtime look as if they had left the old one. So where groups
  // grow, only a majority of all the members is sure to be the one successor.
  bool lacks_majority() const;

  // Acts on the notices and deaths that have come, even if no operation is waiting.
  void read_notices() noexcept;
  // Why an operation may not even start, or null.
  std::exception_ptr refusal(Scope::Kind kind, const Limit& limit) {
    // A member that never has to wait must read its notices too.
    constexpr unsigned kStartsBetweenReads = 256;
    const bool usual = ++starts_ % kStartsBetweenReads != 0 && health_.seems_sound() &&
                       !limit.stop.stop_requested();
    return usual ? nullptr : find_refusal(kind, limit);
  }
  void throw_if_refused(Scope::Kind kind, const Limit& limit) {
    if (const std::exception_ptr error = refusal(kind, limit)) std::rethrow_exception(error);
  }

  // Blocks until the condition has held, or throws why it will not. It makes progress once more
  // after that, which may undo a condition that can be undone.
  template <class Condition>
  void await(const Scope& scope, const Limit& limit, Condition holds) {
    if (wait_briefly(engine(), holds)) [[likely]] {
      return;
    }
    await_as_pending(scope, limit, std::ref(holds));
  }

  // For pending operations and their member.
  void add(Pending& pending, Clock::time_point now);
  bool is_idle() const { return pending_.empty(); }
  // Checks the operations, if `forced`, if the group's health has changed or if one is due.
  Clock::time_point check_operations(Clock::time_point now, bool forced);
  // The failure in the group that keeps such an operation from finishing, if any.
  std::optional<Cause> obstacle(const Scope& scope);
  // When a collective that has waited since `started` may ask whether the others made that call.
  Clock::time_point time_to_compare_calls(Clock::time_point started) const;
  void compare_calls(std::uint64_t number, Clock::time_point now);
  void cancel_all() noexcept;
  // Cancels the operation even if its message has just arrived.
  void cancel_now(Pending& pending) noexcept;
  void abort_all(const std::exception_ptr& error) noexcept;

  void give_up_collective() noexcept { health_.mark_broken({Fault::withdrawn, comm().rank()}); }
  // If a message has just timed out, the others are told of that rather than of this call.
  void revoke() noexcept;
  void note_timeout(const Cause& cause) { last_timeout_ = {starts_, cause}; }
  // What to throw for a message or a collective that has failed by itself. A collective gets null
  // if a peer has given up, and its reason is still on the way.
  std::exception_ptr explain(const Operation& operation) noexcept;
  std::exception_ptr explain(const std::exception_ptr& error) noexcept;

  std::optional<topo::Topology> topology;
  Lineage lineage;
  List<RequestState> requests;  // that hold this group
  int extra_handles = 0;        // Groups beyond the first, which regroup() has made
  bool in_blocking_collective = false;
  bool shrink_begun = false;
  std::unordered_set<Tag> tags_in_use;  // by nonblocking collectives that wait

 private:
  bool yield_to_operator(const Pending& pending) const;
  std::exception_ptr find_refusal(Scope::Kind kind, const Limit& limit);
  void await_as_pending(const Scope& scope, const Limit& limit, const std::function<bool()>& holds);
  void on_health_change();

  std::shared_ptr<Member> member_;
  std::shared_ptr<GroupState> parent_;
  ProgressLock& lock_;
  membership::GroupHealth health_;
  membership::CallLog* calls_ = nullptr;
  std::optional<Team> team_;
  bool whole_ = false;
  std::uint64_t children_ = 0;
  std::shared_ptr<GroupState> regrouping_copy_;
  std::uint64_t agreements_ = 0;
  std::deque<std::shared_ptr<GroupState>> agreement_copies_;  // the last few, for late notices
  unsigned starts_ = 0;                                       // of operations

  List<Pending> pending_;
  bool must_check_ = false;
  Clock::time_point next_check_ = kNever;
  Clock::time_point calls_compared_at_;
  std::optional<std::pair<unsigned, Cause>> last_timeout_;  // of a message, with `starts_` then
};

}  // namespace minimpi::embed
