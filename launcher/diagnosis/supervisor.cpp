#include "launcher/diagnosis/supervisor.hpp"

#include <utility>

#include "runtime/bootstrap/fields.hpp"
#include "runtime/printable.hpp"

namespace minimpi::launcher {
namespace {

using diagnosis::Question;

constexpr Milliseconds kBetweenRounds{100};
// A question is repeated for ranks that had not joined when it was first asked.
constexpr Milliseconds kRepeatAfter{500};
constexpr Milliseconds kTimeToExplain{1000};

// A line for each of the first ranks' statements, so that a large job's report stays readable.
std::string listing(const std::vector<std::string>& names,
                    const std::map<Rank, std::vector<std::string>>& statements) {
  constexpr std::size_t kMostRanksShown = 64;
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

Supervisor::Supervisor(EventLoop& loop, std::vector<std::string> names, bool detect_deadlock,
                       Handlers handlers)
    : names_(std::move(names)),
      handlers_(std::move(handlers)),
      timer_(loop),
      watching_(detect_deadlock),
      detector_(static_cast<Rank>(names_.size())) {
  if (watching_) timer_.start(2 * kBetweenRounds, [this] { ask(); });
}

void Supervisor::ask() {
  const Question question{detector_.round(), Question::Topic::snapshot};
  handlers_.broadcast({control::Kind::question, control::kEveryRank, control::pack(question)});
  timer_.start(kRepeatAfter, [this] { ask(); });
}

bool Supervisor::on_message(const control::Message& message) {
  const Rank rank = message.rank;
  switch (message.kind) {
    case control::Kind::snapshot:
      act_on(detector_.on_snapshot(rank, control::unpack<diagnosis::Snapshot>(message.body)));
      return true;
    case control::Kind::explanation:
      explanations_[rank] = control::unpack<std::vector<std::string>>(message.body);
      end_if_explained();
      return true;
    case control::Kind::epilogue:
      on_epilogue(rank, control::unpack<diagnosis::Epilogue>(message.body));
      return true;
    case control::Kind::card:
    case control::Kind::finish:
      act_on(detector_.set_finished(rank, message.kind == control::Kind::finish));
      return false;
    default:
      return false;
  }
}

void Supervisor::act_on(DeadlockDetector::Finding finding) {
  if (!watching_ || finding == DeadlockDetector::Finding::none) return;
  if (finding == DeadlockDetector::Finding::deadlock) {
    return explain_and_end({1, "deadlock: every rank is waiting, and nothing is on its way"});
  }
  detector_.start_round();
  timer_.start(kBetweenRounds, [this] { ask(); });
}

void Supervisor::explain_and_end(Failure failure) {
  if (being_explained_) return;
  watching_ = false;
  being_explained_ = std::move(failure);
  const Question question{detector_.round() + 1, Question::Topic::explanation};
  handlers_.broadcast({control::Kind::question, control::kEveryRank, control::pack(question)});
  timer_.start(kTimeToExplain, [this] { end_with_explanations(); });
  end_if_explained();
}

void Supervisor::end_if_explained() {
  if (!being_explained_) return;
  for (Rank rank = 0; std::cmp_less(rank, names_.size()); ++rank) {
    if (!detector_.has_finished(rank) && !explanations_.contains(rank)) return;
  }
  end_with_explanations();
}

void Supervisor::end_with_explanations() {
  std::optional<Failure> failure = std::exchange(being_explained_, std::nullopt);
  if (!failure) return;
  for (Rank rank = 0; std::cmp_less(rank, names_.size()); ++rank) {
    const char* state =
        detector_.has_finished(rank) ? "has finalized" : "is busy or stopped, and waits in no call";
    explanations_.try_emplace(rank, std::vector<std::string>{state});
  }
  failure->description += listing(names_, explanations_);
  handlers_.end_job(*failure);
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
