#include "launcher/diagnosis/supervisor.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "launcher/diagnosis/stacks.hpp"
#include "launcher/output/text.hpp"
#include "runtime/bootstrap/fields.hpp"
#include "runtime/support/printable.hpp"

namespace minimpi::launcher {
namespace {

using diagnosis::Question;

// A question is repeated for ranks that had not joined when it was first asked.
constexpr Milliseconds kRepeatAfter{500};
constexpr Milliseconds kTimeToAnswer{1000};
constexpr std::size_t kMostRanksShown = 64;

// A line for each of the first ranks' statements, so that a large job's report stays readable.
std::string listing(const std::vector<std::string>& names,
                    const std::map<Rank, std::vector<std::string>>& statements) {
  std::string text;
  std::size_t shown = 0;
  for (const auto& [rank, lines] : statements) {
    if (shown++ == kMostRanksShown) {
      return text + fmt::format("\n  and {} more ranks", statements.size() - kMostRanksShown);
    }
    for (const std::string& line : lines)
      text += fmt::format("\n  {} {}", names[rank], printable(line));
  }
  return text;
}

}  // namespace

Supervisor::Supervisor(EventLoop& loop, std::vector<std::string> names, Deadlocks deadlocks,
                       Handlers handlers)
    : names_(std::move(names)),
      handlers_(std::move(handlers)),
      timer_(loop),
      deadlocks_(deadlocks),
      watching_(deadlocks != Deadlocks::ignored),
      detector_(static_cast<Rank>(names_.size())) {
  if (watching_) timer_.start(2 * kBetweenRounds, [this] { ask(); });
}

void Supervisor::ask() {
  const Question question{detector_.round(), Question::Topic::snapshot};
  handlers_.broadcast({control::Kind::question, control::kEveryRank, control::pack(question)});
  timer_.start(kRepeatAfter, [this] {
    const auto finding = detector_.review();
    finding == DeadlockDetector::Finding::none ? ask() : act_on(finding);
  });
}

bool Supervisor::on_message(const control::Message& message) {
  const Rank rank = message.rank;
  switch (message.kind) {
    case control::Kind::snapshot:
      act_on(detector_.on_snapshot(rank, control::unpack<diagnosis::Snapshot>(message.body)));
      return true;
    case control::Kind::explaining:
      explaining_.insert(rank);
      return true;
    case control::Kind::explanation:
      explanations_[rank] = control::unpack<std::vector<std::string>>(message.body);
      unexplained_.erase(rank);
      end_if_explained();
      return true;
    case control::Kind::epilogue:
      on_epilogue(rank, control::unpack<diagnosis::Epilogue>(message.body));
      return true;
    case control::Kind::card:
    case control::Kind::finish:
      joined_.insert(rank);
      act_on(detector_.set_finished(rank, message.kind == control::Kind::finish));
      return false;
    case control::Kind::disconnected:
      joined_.erase(rank);
      unexplained_.erase(rank);
      end_if_explained();
      return false;
    default:
      return false;
  }
}

void Supervisor::act_on(DeadlockDetector::Finding finding) {
  if (!watching_ || finding == DeadlockDetector::Finding::none) return;
  if (finding == DeadlockDetector::Finding::deadlock) {
    const std::vector<Rank>& ranks = detector_.deadlocked();
    const std::vector<Rank> all = all_ranks();
    const auto running = [this](Rank rank) { return !detector_.has_finished(rank); };
    if (std::ranges::count_if(all, running) == std::ssize(ranks) && !detector_.spans_jobs()) {
      return ask_to_explain({1, "deadlock: every rank is waiting, and nothing is on its way"}, all,
                            kTimeToExplain);
    }
    if (deadlocks_ == Deadlocks::of_any_ranks) {
      const char* how = ranks.size() == 1 ? "waits only for itself" : "wait only for each other";
      return ask_to_explain({1, fmt::format("deadlock: {} {}", describe_ranks(ranks), how)}, ranks,
                            kTimeToExplain);
    }
  }
  standstill_ = detector_.standstill();
  detector_.start_round();
  timer_.start(kBetweenRounds, [this] { ask(); });
}

std::optional<Standstill> Supervisor::standstill_after(std::uint32_t round) const {
  if (detector_.all_have_finished()) return detector_.standstill();
  return watching_ && detector_.round() > round + 1 ? standstill_ : std::nullopt;
}

void Supervisor::explain(const std::function<void(std::string)>& on_explained) {
  ask_to_explain(on_explained, all_ranks(), kTimeToExplain);
}

std::vector<Rank> Supervisor::all_ranks() const {
  std::vector<Rank> ranks(names_.size());
  std::iota(ranks.begin(), ranks.end(), 0);
  return ranks;
}

void Supervisor::explain_and_end(Failure failure) {
  ask_to_explain(std::move(failure), all_ranks(), kTimeToAnswer);
}

void Supervisor::on_interrupt(Failure failure) {
  on_explained_ = nullptr;
  ask_to_explain(std::move(failure), {joined_.begin(), joined_.end()}, kTimeToAnswer);
}

void Supervisor::on_interrupted(Rank rank, const os::Stack& stack) {
  if (explanations_[rank].empty()) stacks_[rank] = stack;
  // Only the first ranks are shown, and a stack is large.
  if (stacks_.size() > kMostRanksShown) stacks_.erase(std::prev(stacks_.end()));
  unexplained_.erase(rank);
  end_if_explained();
}

void Supervisor::ask_to_explain(Failure failure, std::vector<Rank> ranks, Milliseconds patience) {
  const auto end_job = [this, failure = std::move(failure)](const std::string& lines) {
    handlers_.end_job({failure.exit_code, failure.description + lines});
  };
  ask_to_explain(end_job, std::move(ranks), patience);
}

void Supervisor::ask_to_explain(std::function<void(std::string)> on_explained,
                                std::vector<Rank> ranks, Milliseconds patience) {
  if (on_explained_) return;
  watching_ = false;
  on_explained_ = std::move(on_explained);
  asked_ = std::move(ranks);
  unexplained_.clear();
  for (const Rank rank : asked_) {
    if (!detector_.has_finished(rank) && !explanations_.contains(rank)) unexplained_.insert(rank);
  }
  const Question question{detector_.round() + 1, Question::Topic::explanation};
  handlers_.broadcast({control::Kind::question, control::kEveryRank, control::pack(question)});
  timer_.start(patience, [this, patience] {
    std::erase_if(unexplained_, [this](Rank rank) { return !explaining_.contains(rank); });
    timer_.start(kTimeToExplain - patience, [this] { end_with_explanations(); });
    end_if_explained();
  });
  end_if_explained();
}

void Supervisor::end_if_explained() {
  if (unexplained_.empty()) end_with_explanations();
}

void Supervisor::end_with_explanations() {
  const auto on_explained = std::exchange(on_explained_, nullptr);
  if (!on_explained) return;
  for (auto& [rank, activity] : describe_activities(stacks_)) {
    if (explanations_[rank].empty()) explanations_[rank] = {std::move(activity)};
  }
  std::map<Rank, std::vector<std::string>> statements;
  for (const Rank rank : asked_) {
    std::vector<std::string>& lines = statements[rank] = std::move(explanations_[rank]);
    if (!lines.empty()) continue;
    lines = {detector_.has_finished(rank) ? "has finalized"
                                          : "is busy or stopped, and waits in no call"};
  }
  on_explained(listing(names_, statements));
}

void Supervisor::on_death() {
  saw_failure_ = true;
  if (watching_) stop();
}

void Supervisor::stop() {
  watching_ = false;
  timer_.cancel();
}

void Supervisor::on_epilogue(Rank rank, diagnosis::Epilogue epilogue) {
  balance_ += epilogue.balance;
  saw_failure_ |= epilogue.saw_failure;
  if (!epilogue.complaints.empty()) complaints_[rank] = std::move(epilogue.complaints);
  for (const std::string& warning : epilogue.warnings) warnings_[warning].insert(rank);
  const int program = programs_ended_[rank]++;
  for (const diagnosis::History& history : epilogue.histories) {
    const FirstReport& first =
        histories_.try_emplace({program, history.context}, FirstReport{rank, history})
            .first->second;
    if (mismatch_ || first.history.digest == history.digest) continue;
    mismatch_ = printable(history.communicator) + ":" +
                listing(names_, {{first.rank, {first.history.summary}}, {rank, {history.summary}}});
  }
}

std::string Supervisor::warnings() const {
  std::string text;
  for (const auto& [warning, ranks] : warnings_) {
    text += fmt::format("minirun: warning: {} {}\n", describe_ranks({ranks.begin(), ranks.end()}),
                        printable(warning));
  }
  return text;
}

std::optional<Failure> Supervisor::verdict() const {
  if (saw_failure_) return std::nullopt;
  if (balance_ != 0) {
    return Failure{1, fmt::format("the ranks made different collective calls on {}\n"
                                  "  minirun --check names the first call that differs",
                                  mismatch_.value_or("a communicator that has been freed"))};
  }
  if (complaints_.empty()) return std::nullopt;
  return Failure{1, "--check found mistakes at MPI_Finalize" + listing(names_, complaints_)};
}

}  // namespace minimpi::launcher
