#pragma once

#include <functional>
#include <map>

#include "launcher/diagnosis/deadlock_detector.hpp"
#include "launcher/job_status.hpp"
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

  // `names` are what to call the ranks.
  Supervisor(EventLoop& loop, std::vector<std::string> names, bool detect_deadlock,
             Handlers handlers);

  // Shown every message from a rank. Returns whether it was only for the supervisor.
  bool on_message(const control::Message& message);
  // Ends the job with this failure, once ranks have had a moment to say what they were doing.
  void explain_and_end(Failure failure);
  // The job goes on without a rank. Ranks that wait for it are about to fail, and not deadlocked.
  void on_death();
  // Stops looking for deadlock, because the job is ending anyway.
  void stop();

  // What is wrong with a job whose ranks have all finished.
  std::optional<Failure> verdict() const;

 private:
  struct FirstReport {
    Rank rank;
    diagnosis::History history;
  };

  void ask();
  void act_on(DeadlockDetector::Finding finding);
  void on_epilogue(Rank rank, diagnosis::Epilogue epilogue);
  void end_if_explained();
  void end_with_explanations();

  std::vector<std::string> names_;
  Handlers handlers_;
  Timer timer_;
  bool watching_;
  DeadlockDetector detector_;

  std::optional<Failure> being_explained_;
  std::map<Rank, std::vector<std::string>> explanations_;

  // A script may run several programs in turn, whose contexts are the same.
  std::map<Rank, int> programs_ended_;
  std::map<std::pair<int, ContextId>, FirstReport> histories_;
  std::optional<std::string> mismatch_;
  // The sum of the ranks' checksums, which cancel only if all made the same collective calls.
  std::uint64_t balance_ = 0;
  bool saw_failure_ = false;
  std::map<Rank, std::vector<std::string>> complaints_;
};

}  // namespace minimpi::launcher
