#pragma once

#include <atomic>
#include <deque>
#include <map>

#include "api/cpp/courier.hpp"
#include "collectives/ops/reducer.hpp"
#include "collectives/workspace.hpp"
#include "runtime/progress/progress_thread.hpp"
#include "runtime/runtime.hpp"

namespace minimpi::embed {

class GroupState;

// One rank of one join(): the runtime, and what all the groups that stem from it share. Except
// where noted, it is used under its lock.
class Member final : private Watcher {
 public:
  Member(std::unique_ptr<Bootstrap> bootstrap, Settings settings, Log log,
         std::optional<Clock::duration> timeout);
  // Leaves in good order. Do not hold the lock.
  ~Member();

  const Communicator& world() const { return runtime_.world(); }
  Engine& engine() const { return world().engine(); }
  ProgressLock& lock() const { return runtime_.lock(); }
  const Log& log() const { return runtime_.log(); }
  Workspace& workspace() { return workspace_; }
  Courier& courier() { return courier_; }
  std::optional<Clock::duration> timeout() const { return timeout_; }
  bool always_in_background() const { return always_in_background_; }
  // Making one would add a tenth to a short reduction, so they are kept.
  const Reducer& reducer(Builtin builtin, Predefined number) {
    return reducers_.try_emplace({builtin, number}, builtin, predefined(number)).first->second;
  }
  // A datatype of so many bytes.
  const Datatype& opaque_type(std::size_t size);

  // Whoever waits calls this between waits. It reads notices, and ends the operations that cannot
  // finish. Returns when to call it again at the latest.
  Clock::time_point tend();
  // Has tend() look after the group for as long as that has operations.
  void attend(GroupState& group);

  // Operations with a stop token are counted, so that the others pay nothing for them.
  void count_stoppable(int change);
  // Any thread may call this, without the lock.
  void note_stop_request();
  // The progress thread runs while any operation is counted.
  void count_background(int change);

  // Members that are in the library answer a roll call, whatever they are waiting for.
  void ask_who_is_there(Rank job_rank);
  Clock::time_point last_answer_of(Rank job_rank) const { return answered_at_[job_rank]; }

  // Drops what has come for a group that is no more. If that had failed, more may yet come, and a
  // peer may never read what we have sent.
  void retire(std::initializer_list<ContextId> contexts, bool failed);

  unsigned revocations = 0;  // of any of its groups

 private:
  bool poll() override;
  void start_progress_thread();
  void serve_roll_call(Clock::time_point now);

  Courier courier_;
  Runtime runtime_;
  Workspace workspace_;
  Communicator roll_call_;
  std::optional<Clock::duration> timeout_;
  bool always_in_background_;
  std::map<std::pair<Builtin, Predefined>, Reducer> reducers_;
  std::map<std::size_t, TypeRef> opaque_types_;

  List<GroupState> attended_;
  std::vector<Clock::time_point> answered_at_;
  std::deque<ContextId> failed_contexts_;
  int stoppable_ = 0;
  std::atomic<bool> stop_requested_ = false;
  bool stops_due_ = false;
  int background_ = 0;
  std::optional<ProgressThread> progress_thread_;
};

}  // namespace minimpi::embed
