#pragma once

#include <functional>
#include <map>
#include <set>

#include "launcher/diagnosis/deadlock_detector.hpp"
#include "launcher/job/job_status.hpp"
#include "runtime/bootstrap/control.hpp"
#include "runtime/net/event_loop.hpp"

namespace minimpi::launcher {

// minirun's side of diagnosis: it watches for deadlock, has ranks explain what they are doing, and
// compares what they report as they finish.
class Supervisor {
 public:
  struct Handlers {
    std::function<void(const control::Message&)> broadcast;
    std::function<void(Failure)> end_job;
  };

  // For a rank that is sure to answer. Finding its source lines may take a while.
  static constexpr Milliseconds kTimeToExplain{10000};

  static constexpr Milliseconds kBetweenRounds{100};

  enum class Deadlocks { ignored, of_all_ranks, of_any_ranks };

  // `names` are what to call the ranks.
  Supervisor(EventLoop& loop, std::vector<std::string> names, Deadlocks deadlocks,
             Handlers handlers);

  // Shown every message from a rank. Returns whether it was only for the supervisor.
  bool on_message(const control::Message& message);
  // Ends the job with this failure, once ranks have had a moment to say what they were doing.
  void explain_and_end(Failure failure);
  // The same after Ctrl-C, when ranks outside MPI are left out.
  void on_interrupt(Failure failure);
  // Ctrl-C has reached this rank too.
  void on_interrupted(Rank rank, const os::Stack& stack);
  // If ranks have been asked to explain, waits for no more of them.
  void end_with_explanations();
  // The job goes on without a rank. Ranks that wait for it are about to fail, and not deadlocked.
  void on_death();
  // Stops looking for deadlock, because the job is ending anyway.
  void stop();

  // For the FamilySupervisor: the round under way, and a standstill that a later one has shown.
  std::uint32_t round() const { return detector_.round(); }
  std::optional<Standstill> standstill_after(std::uint32_t round) const;
  // Gives what the ranks wait for, in lines that each follow a newline, and ends nothing.
  void explain(const std::function<void(std::string)>& on_explained);

  // What is wrong with a job whose ranks have all finished.
  std::optional<Failure> verdict() const;
  // Lines about what --check has found that fails no job.
  std::string warnings() const;

 private:
  struct FirstReport {
    Rank rank;
    diagnosis::History history;
  };

  std::vector<Rank> all_ranks() const;
  void ask();
  void act_on(DeadlockDetector::Finding finding);
  void on_epilogue(Rank rank, diagnosis::Epilogue epilogue);
  void ask_to_explain(Failure failure, std::vector<Rank> ranks, Milliseconds patience);
  void ask_to_explain(std::function<void(std::string)> on_explained, std::vector<Rank> ranks,
                      Milliseconds patience);
  void end_if_explained();

  std::vector<std::string> names_;
  Handlers handlers_;
  Timer timer_;
  Deadlocks deadlocks_;
  bool watching_;
  DeadlockDetector detector_;

  std::optional<Standstill> standstill_;  // in the last round that has been judged

  std::function<void(std::string)> on_explained_;  // empty unless ranks have been asked
  std::map<Rank, std::vector<std::string>> explanations_;
  std::map<Rank, os::Stack> stacks_;
  std::vector<Rank> asked_;     // the ranks that the report is about
  std::set<Rank> unexplained_;  // those of them that may yet answer
  std::set<Rank> explaining_;
  std::set<Rank> joined_;

  // A script may run several programs in turn, whose contexts are the same.
  std::map<Rank, int> programs_ended_;
  std::map<std::pair<int, ContextId>, FirstReport> histories_;
  std::optional<std::string> mismatch_;
  // The sum of the ranks' checksums, which cancel only if all made the same collective calls.
  std::uint64_t balance_ = 0;
  bool saw_failure_ = false;
  std::map<Rank, std::vector<std::string>> complaints_;
  std::map<std::string, std::set<Rank>> warnings_;
};

}  // namespace minimpi::launcher
