#include "launcher/diagnosis/family_supervisor.hpp"

#include <utility>

#include "runtime/bootstrap/fields.hpp"
#include "runtime/os/text.hpp"

namespace minimpi::launcher {

void FamilySupervisor::on_child_started(int job) {
  children_[job] = {};
  if (handlers_.send_to_parent || question_.number != 0) return;
  // Not at once, since the child must get its order first.
  question_.number = 1;
  timer_.start(Supervisor::kBetweenRounds, [this] { on_question(question_); });
}

void FamilySupervisor::on_question(const diagnosis::Question& question) {
  question_ = question;
  own_round_ = own_.round();
  for (auto& [job, child] : children_) child = {};
  if (question.topic == diagnosis::Question::Topic::explanation) {
    own_.explain([this](std::string lines) { own_explanation_ = std::move(lines); });
  }
  try_to_answer();
}

void FamilySupervisor::on_answer(int job, const control::Message& message) {
  children_.at(job).answer = message.body;
}

// Children come and go meanwhile, so this looks again and again.
void FamilySupervisor::try_to_answer() {
  bool all_have_answered = true;
  for (auto& [job, child] : children_) {
    all_have_answered &= child.answer.has_value();
    if (std::exchange(child.is_asked, true)) continue;
    handlers_.send_to_child(job, {control::Kind::question, 0, control::pack(question_)});
  }
  if (all_have_answered && question_.topic == diagnosis::Question::Topic::snapshot) {
    if (const auto own = own_.standstill_after(own_round_)) return answer_with_standstill(*own);
  } else if (all_have_answered && own_explanation_) {
    return answer_with_explanation(*own_explanation_);
  }
  timer_.start(Supervisor::kBetweenRounds, [this] { try_to_answer(); });
}

void FamilySupervisor::answer_with_standstill(Standstill standstill) {
  for (const auto& [job, child] : children_) {
    const auto theirs = control::unpack<Standstill>(child.answer.value());
    standstill.digest = derive_context(derive_context(standstill.digest, job), theirs.digest);
    standstill.in_flight += theirs.in_flight;
    standstill.spans_jobs |= theirs.spans_jobs;
  }
  if (handlers_.send_to_parent) {
    return handlers_.send_to_parent({control::Kind::snapshot, 0, control::pack(standstill)});
  }
  // A job that waits for no other reports its own deadlock.
  if (std::exchange(previous_, standstill) == standstill && standstill.in_flight == 0 &&
      standstill.spans_jobs) {
    question_.topic = diagnosis::Question::Topic::explanation;
  }
  ++question_.number;
  timer_.start(Supervisor::kBetweenRounds, [this] { on_question(question_); });
}

void FamilySupervisor::answer_with_explanation(std::string lines) {
  constexpr std::size_t kMostJobsShown = 8;
  std::size_t shown = 0;
  for (const auto& [job, child] : children_) {
    if (shown++ == kMostJobsShown) {
      lines += fmt::format("\n  and {} more spawned jobs", children_.size() - kMostJobsShown);
      break;
    }
    for (const std::string_view line : split(child.answer.value(), "\n")) {
      lines += fmt::format("\n  spawned job {}: {}", job, line.substr(line.find_first_not_of(' ')));
    }
  }
  if (handlers_.send_to_parent) {
    return handlers_.send_to_parent({control::Kind::explanation, 0, std::move(lines)});
  }
  handlers_.end_job(
      {1, "deadlock: every rank of every job is waiting, and nothing is on its way" + lines});
}

}  // namespace minimpi::launcher
