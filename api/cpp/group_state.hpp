#pragma once

#include <mutex>

#include "api/cpp/agreement.hpp"
#include "api/cpp/member.hpp"
#include "api/cpp/pending.hpp"
#include "collectives/team.hpp"
#include "topo/topology.hpp"

namespace minimpi::embed {

// For derive_context(). A group's children count up from 0, and its Team takes the topmost values.
inline constexpr std::uint64_t kNoticeSalt = std::uint64_t{1} << 63;
inline constexpr std::uint64_t kRollCallSalt = kNoticeSalt + 1;
inline constexpr std::uint64_t kShrinkSalt = kNoticeSalt + 2;

// Most waits end here, with no look at the clock or at notices. Returns whether this one has.
template <class Condition>
bool wait_briefly(Engine& engine, Condition holds) {
  constexpr int kMostTurns = 32;
  for (int turn = 0; !holds(); ++turn) {
    if (turn == kMostTurns || !engine.await_progress(kBriefly)) return false;
  }
  return true;
}

// What is behind a Group: its communicator, its waiting operations, and what it knows of failures.
// Except for making and destroying it, use it under its member's lock. Ranks are the group's.
//
//   sound --a collective fails--> broken --revoke() or shrink()--> revoked
//
// Whoever takes either step tells all the others why, and so does each who hears of it. So nobody
// waits for a member that has given up. For the same reason a group is revoked with its parent.
class GroupState : public Hook<GroupState>, public std::enable_shared_from_this<GroupState> {
 public:
  GroupState(std::shared_ptr<Member> member, const Communicator& comm,
             std::shared_ptr<GroupState> parent = nullptr);
  ~GroupState();

  Member& member() const { return *member_; }
  Engine& engine() const { return comm_.engine(); }
  const Communicator& comm() const { return comm_; }
  const Communicator& notices() const { return notices_; }
  Team& team() { return *team_; }
  std::optional<Rank> rank_of(Rank job_rank) const;
  [[nodiscard]] std::unique_lock<ProgressLock> lock() const { return std::unique_lock(lock_); }

  // All members make a group's children in the same order.
  ContextId next_context() { return derive_context(comm_.context(), children_++); }
  std::shared_ptr<GroupState> child(const Communicator& comm);
  std::shared_ptr<GroupState> successor(const Communicator& comm) const;

  // Acts on the notices and deaths that have come, even if no operation is waiting.
  void read_news();
  // Why an operation may not even start, or null.
  std::exception_ptr refusal(Scope::Kind kind, const Limit& limit) {
    // A member that never has to wait must hear the news too.
    constexpr unsigned kCallsBetweenLooks = 256;
    const bool usual = ++calls_ % kCallsBetweenLooks != 0 && !cause_ &&
                       deaths_seen_ == engine().job().deaths &&
                       revocations_seen_ == member_->revocations && !limit.stop.stop_requested();
    return usual ? nullptr : refusal_in_trouble(kind, limit);
  }
  void admit(Scope::Kind kind, const Limit& limit) {
    if (const std::exception_ptr error = refusal(kind, limit)) std::rethrow_exception(error);
  }

  // Blocks until the condition has held, or throws why it will not. It makes progress once more
  // after that, which may undo a condition that can be undone.
  template <class Condition>
  void await(Scope scope, const Limit& limit, Condition holds) {
    if (wait_briefly(engine(), holds)) [[likely]] {
      return;
    }
    await_at_length(scope, limit, std::ref(holds));
  }

  // For pending operations and their member.
  void enlist(Pending& pending, Clock::time_point now);
  bool is_idle() const { return pending_.empty(); }
  Clock::time_point tend(Clock::time_point now, bool stops_due);
  std::optional<Cause> obstacle(Scope scope);
  void cancel_all();
  // Returns when the members were asked, which may have been a moment ago.
  Clock::time_point call_roll(Clock::time_point now);
  Cause absent_since(Clock::time_point asked) const;

  // Failures. The first cause stays.
  void break_up(const Cause& cause);
  void give_up_collective() { break_up({Fault::withdrawn, comm_.rank()}); }
  void revoke();
  void note_timeout(const Cause& cause) { last_timeout_ = {calls_, cause}; }
  // What to throw for a message or a collective that has failed by itself. A collective gets null
  // if a peer has given up, and its reason is still on the way.
  std::exception_ptr explain(const Operation& operation);
  std::exception_ptr explain(const std::exception_ptr& error);

  Agreement& agreement();

  std::optional<topo::Topology> topology;
  bool in_blocking_collective = false;

 private:
  std::exception_ptr refusal_in_trouble(Scope::Kind kind, const Limit& limit);
  void await_at_length(Scope scope, const Limit& limit, const std::function<bool()>& holds);
  void catch_up(Clock::time_point now);
  void hear(const Notice& notice, Clock::time_point now);
  void note_deaths();
  void follow_parent(Clock::time_point now);
  std::optional<Cause> desertion() const;
  void spread(Notice::Kind kind);

  std::shared_ptr<Member> member_;
  std::shared_ptr<GroupState> parent_;
  ProgressLock& lock_;
  Communicator comm_;
  Communicator notices_;
  std::optional<Team> team_;
  std::uint64_t children_ = 0;
  unsigned calls_ = 0;

  List<Pending> pending_;
  bool has_news_ = false;  // for the pending operations
  Clock::time_point next_look_ = Clock::time_point::max();

  std::optional<Cause> cause_;  // once broken
  bool revoked_ = false;
  bool deserted_ = false;
  std::optional<std::pair<unsigned, Cause>> last_timeout_;  // of a message, and in which call
  unsigned revocations_seen_ = 0;
  unsigned deaths_seen_ = 0;
  std::vector<Rank> dead_;
  std::size_t deaths_reported_ = 0;                // to receives from any source
  std::map<Rank, std::vector<Rank>> also_silent_;  // by the member that says so

  Clock::time_point roll_called_;
  std::vector<Clock::time_point> answered_at_;
  std::optional<Agreement> agreement_;
};

}  // namespace minimpi::embed
