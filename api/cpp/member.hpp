#pragma once

#include <atomic>
#include <map>
#include <minimpi/counters.hpp>

#include "collectives/ops/reducer.hpp"
#include "collectives/workspace.hpp"
#include "membership/cause.hpp"
#include "membership/membership.hpp"
#include "runtime/bootstrap/member_card.hpp"
#include "runtime/progress/progress_thread.hpp"
#include "runtime/runtime.hpp"

namespace minimpi::embed {

struct Enrolment;
class GroupState;
class Pending;

// One rank of one join() or admission: its runtime, and what all the groups that stem from it
// share. Except where noted, it is used under its lock.
class Member final : private Watcher {
 public:
  Member(std::unique_ptr<Bootstrap> bootstrap, std::shared_ptr<Enrolment> enrolment);
  // Leaves in good order. Do not hold the lock.
  ~Member();

  const std::shared_ptr<Enrolment>& enrolment() const { return enrolment_; }
  const Communicator& world() const { return runtime_.world(); }
  Engine& engine() const { return world().engine(); }
  ProgressLock& lock() const { return runtime_.lock(); }
  const Log& log() const { return runtime_.log(); }
  Workspace& workspace() { return workspace_; }
  membership::Membership& membership() { return membership_; }
  std::optional<Clock::duration> timeout() const { return timeout_; }
  bool always_in_background() const { return always_in_background_; }
  // Making one would add a tenth to a short reduction, so they are kept.
  const Reducer& reducer(Builtin builtin, Predefined number) {
    return reducers_.try_emplace({builtin, number}, builtin, predefined(number)).first->second;
  }
  // A datatype of so many bytes.
  const Datatype& opaque_type(std::size_t size);

  // Makes progress until nothing more has arrived.
  void read_arrivals() const;
  // Reads notices, and ends the operations that cannot finish. A waiting thread calls this between
  // its waits. Returns when to call it again at the latest.
  Clock::time_point check_operations() noexcept;
  // Has check_operations() visit the group for as long as that has any.
  void mark_active(GroupState& group);

  // Operations with a stop token are counted, so that the others pay nothing for them.
  void count_stoppable(int change);
  // Any thread may call this, without the lock.
  void note_stop_request();
  // The progress thread runs while any operation is counted.
  void count_background(int change);
  void count_shrinks(int change) { shrinks_ += change; }
  // For an operation whose callback ran out of memory. Without it, nobody might hear of its end.
  void retry_callback(Pending& pending) noexcept;

  // The exception for an operation to end with. If memory is too short for it, one that says so.
  std::exception_ptr error_for(const membership::Cause& cause) const noexcept;
  // The same for the exception that is being handled.
  std::exception_ptr current_error() const noexcept;
  // What the other members are told of such an exception.
  static Fault fault_of(const std::exception_ptr& error) noexcept;
  // For work with no caller to throw to: if it throws, all pending operations end with the error.
  template <class Work>
  void or_fail_operations(Work work) noexcept {
    try {
      work();
    } catch (...) {
      fail_operations();
    }
  }

  std::vector<MemberCard> cards;  // by rank of the job; they never change, and need no lock
  MemberCounters counters;

 private:
  bool poll() override;
  void start_progress_thread();
  Clock::time_point check_groups();
  void fail_operations() noexcept;

  const std::shared_ptr<Enrolment> enrolment_;
  const std::exception_ptr out_of_memory_;
  membership::NoticeSender notice_sender_;
  Runtime runtime_;
  Workspace workspace_;
  membership::Membership membership_;
  std::optional<Clock::duration> timeout_;
  bool always_in_background_;
  std::map<std::pair<Builtin, Predefined>, Reducer> reducers_;
  std::map<std::size_t, TypeRef> opaque_types_;

  List<GroupState> active_groups_;
  List<Pending, Member> callbacks_to_retry_;
  int stoppable_ = 0;
  std::atomic<bool> stop_requested_ = false;  // by any token, since the last poll()
  bool must_check_stops_ = false;
  int shrinks_ = 0;
  int background_ = 0;
  std::optional<ProgressThread> progress_thread_;
};

}  // namespace minimpi::embed
