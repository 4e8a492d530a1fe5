#include "launcher/job/job_status.hpp"

#include <fmt/core.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <utility>

#include "launcher/output/text.hpp"
#include "runtime/support/printable.hpp"

namespace minimpi::launcher {

JobStatus::JobStatus(std::vector<std::string> names) {
  for (std::string& name : names) ranks_.push_back({std::move(name)});
}

std::optional<std::vector<std::string>> JobStatus::add_card(Rank rank, std::string card) {
  RankStatus& status = ranks_[rank];
  status.joined = true;
  if (!std::exchange(status.card, std::move(card))) ++card_count_;
  if (card_count_ < ranks_.size()) {
    if (!waiting_rank_) waiting_rank_ = rank;
    check_for_missing_rank();
    return std::nullopt;
  }
  std::vector<std::string> cards;
  cards.reserve(ranks_.size());
  for (RankStatus& each : ranks_)
    cards.push_back(std::exchange(each.card, std::nullopt).value_or(""));
  card_count_ = 0;
  waiting_rank_.reset();
  return cards;
}

void JobStatus::withdrew(Rank rank) {
  if (!std::exchange(ranks_[rank].card, std::nullopt)) {
    return blame(rank, 1, " gave up joining just as the others had come");
  }
  --card_count_;
  ranks_[rank].joined = false;
  if (waiting_rank_ != rank) return;
  const auto other =
      std::ranges::find_if(ranks_, [](const RankStatus& each) { return each.card.has_value(); });
  waiting_rank_ =
      other != ranks_.end() ? std::optional<Rank>(other - ranks_.begin()) : std::nullopt;
}

// MPI_Init waits for every rank, so it can never return once one has exited without calling it.
void JobStatus::check_for_missing_rank() {
  if (!waiting_rank_ || !exited_rank_ || must_end()) return;
  blame(*exited_rank_, 1,
        fmt::format(" exited without calling MPI_Init, where {} waits for it",
                    ranks_[*waiting_rank_].name));
}

void JobStatus::lost_peer(Rank rank, Rank peer) {
  if (!ranks_[rank].report) ranks_[rank].lost_peers.push_back(peer);
}

void JobStatus::could_not_reach(Rank peer, const std::string& cause) {
  ranks_[peer].why_unreachable = ": " + printable(cause);
}

void JobStatus::aborted(Rank rank, int code, const std::string& reason) {
  // Only the low byte reaches a shell, and a failed job never exits 0.
  const int exit_code = code & 0xff;
  blame(rank, exit_code != 0 ? exit_code : 1, ": " + printable(reason));
}

void JobStatus::finished(Rank rank) {
  ranks_[rank].joined = false;
  ranks_[rank].has_finalized = true;
}

void JobStatus::disconnected(Rank rank) {
  if (!ranks_[rank].joined) return;
  if (on_death_) return on_death_(rank, "");
  blame(rank, 1, " ended without calling MPI_Finalize" + ranks_[rank].stack, true);
}

void JobStatus::exited(Rank rank, int wait_status) {
  const RankStatus& status = ranks_[rank];
  const int signal = WIFSIGNALED(wait_status) ? WTERMSIG(wait_status) : 0;
  const int code = signal != 0 ? 128 + signal : WEXITSTATUS(wait_status);
  const std::string how = " " + describe_exit(wait_status) + status.stack;
  if (signal != 0 && closed_ && !reports_.empty() && reports_.front().failure.follows_a_death) {
    // The news of the death has come after that of its consequence.
    reports_.front().failure = {code, status.name + how};
    return;
  }
  if (on_death_ && status.joined) return outlive(rank, code, how);
  if (code != 0 && (status.joined || !status.has_finalized)) return blame(rank, code, how);
  if (status.joined) return blame(rank, 1, " exited without calling MPI_Finalize");
  if (code != 0 && !closed_ && !interrupted_ && !late_failure_)
    late_failure_ = {code, status.name + how};
  if (!exited_rank_) exited_rank_ = rank;
  check_for_missing_rank();
}

// To be killed is a fault that the job may recover from. To exit is the program's own verdict, and
// becomes the job's. A wrapper script reports a signal as a code above 128.
void JobStatus::outlive(Rank rank, int exit_code, const std::string& how) {
  if (closed_ || interrupted_) return;
  RankStatus& status = ranks_[rank];
  status.joined = false;
  // One that has aborted, perhaps only for the loss of a peer, ends the job, and is not outlived.
  const std::string what = exit_code != 0 ? how : " exited without calling MPI_Finalize";
  on_death_(rank, status.report ? "" : status.name + what);
  const bool was_killed = exit_code > 128;
  if (!death_code_ || (!was_killed && !death_was_an_exit_)) death_code_ = std::max(exit_code, 1);
  death_was_an_exit_ |= !was_killed;
  if (!exited_rank_) exited_rank_ = rank;
  check_for_missing_rank();
}

void JobStatus::lost_host(Failure failure) {
  reports_.push_back({std::move(failure), std::nullopt});
}

void JobStatus::record(Failure failure) {
  if (!closed_) reports_.push_back({std::move(failure), std::nullopt});
}

void JobStatus::blame(Rank rank, int exit_code, const std::string& what, bool provisional) {
  RankStatus& status = ranks_[rank];
  Report report{{exit_code, status.name + what, status.lost_other_job}, rank, provisional};
  if (status.report) {
    if (reports_[*status.report].provisional) reports_[*status.report] = std::move(report);
    return;
  }
  // Once minirun is ending the ranks, a failure counts only if it explains an earlier one.
  const auto explains = [&](const Report& earlier) { return lost_peer_of(earlier) == rank; };
  if ((closed_ || interrupted_) && std::ranges::none_of(reports_, explains)) return;
  status.report = reports_.size();
  reports_.push_back(std::move(report));
}

std::optional<Rank> JobStatus::lost_peer_of(const Report& report) const {
  if (!report.rank) return std::nullopt;
  for (const Rank peer : ranks_[*report.rank].lost_peers) {
    if (ranks_[peer].joined) return peer;
  }
  return std::nullopt;
}

std::optional<Failure> JobStatus::verdict() const {
  if (reports_.empty() && !late_failure_ && death_code_) {
    const bool any_finished = std::ranges::any_of(ranks_, &RankStatus::has_finalized);
    if (death_was_an_exit_ || !any_finished) return Failure{*death_code_, ""};
  }
  if (reports_.empty()) return late_failure_;
  if (!late_failure_) return first_cause();
  // A script's first program has failed, and the other ranks wait for its second.
  if (exited_rank_ && reports_.front().rank == exited_rank_) return late_failure_;
  Failure failure = first_cause();
  failure.description = fmt::format("{}; then {}", late_failure_->description, failure.description);
  return failure;
}

// The earliest failure that was not caused by the loss of a peer.
Failure JobStatus::first_cause() const {
  const auto first =
      std::ranges::find_if(reports_, [this](const Report& each) { return !lost_peer_of(each); });
  if (first == reports_.end()) {
    // Each of these ranks failed because it lost a peer, so the cause is a host or the network.
    // Name a peer from which nothing was heard, if there is one.
    const auto lost_a_silent_rank = std::ranges::find_if(
        reports_, [this](const Report& each) { return !ranks_[*lost_peer_of(each)].report; });
    const Report& consequence =
        lost_a_silent_rank != reports_.end() ? *lost_a_silent_rank : reports_.front();
    const RankStatus& lost = ranks_[*lost_peer_of(consequence)];
    return Failure{1, fmt::format("contact with {} was lost{} (then {})", lost.name,
                                  lost.why_unreachable, consequence.failure.description)};
  }
  if (!first->failure.follows_a_death) return first->failure;
  // That death may in turn have followed from a failure here, of which minirun has heard later.
  const auto own = std::find_if(first, reports_.end(), [this](const Report& each) {
    return each.rank && !lost_peer_of(each) && !each.failure.follows_a_death;
  });
  return (own != reports_.end() ? own : first)->failure;
}

}  // namespace minimpi::launcher
