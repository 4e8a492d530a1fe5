#pragma once

#include "launcher/diagnosis/supervisor.hpp"

namespace minimpi::launcher {

// Finds a deadlock that spans a family: a job and all that descend from it by spawning.
//
// It is DeadlockDetector's proof once more, with jobs in place of ranks. The first minirun asks
// rounds of questions, which pass down the tree of miniruns. Each answers once its own ranks have
// been seen at a standstill since the question came, and its children have answered. Two rounds
// with the same answer, and nothing in flight between the jobs, prove a deadlock.
class FamilySupervisor {
 public:
  struct Handlers {
    std::function<void(int job, const control::Message&)> send_to_child;
    std::function<void(const control::Message&)> send_to_parent;  // empty in the first minirun
    std::function<void(Failure)> end_job;
  };

  FamilySupervisor(EventLoop& loop, Supervisor& own, Handlers handlers)
      : own_(own), handlers_(std::move(handlers)), timer_(loop) {}

  void on_child_started(int job);
  void on_child_ended(int job) { children_.erase(job); }
  // From the parent, and from a child.
  void on_question(const diagnosis::Question& question);
  void on_answer(int job, const control::Message& message);

 private:
  struct Child {
    bool is_asked = false;
    std::optional<std::string> answer;  // a packed Standstill, or lines of explanation
  };

  void try_to_answer();
  void answer_with_standstill(Standstill standstill);
  void answer_with_explanation(std::string lines);

  Supervisor& own_;
  Handlers handlers_;
  Timer timer_;
  std::map<int, Child> children_;  // those that run, by their numbers
  diagnosis::Question question_;
  std::uint32_t own_round_ = 0;  // the one that was under way when the question came
  std::optional<std::string> own_explanation_;
  std::optional<Standstill> previous_;
};

}  // namespace minimpi::launcher
