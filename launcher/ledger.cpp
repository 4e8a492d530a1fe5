#include "launcher/ledger.hpp"

#include <fmt/core.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <utility>

#include "launcher/text.hpp"
#include "runtime/printable.hpp"

namespace minimpi::launcher {

Ledger::Ledger(std::vector<std::string> names) {
  for (std::string& name : names) ranks_.push_back({std::move(name)});
}

std::optional<std::vector<std::string>> Ledger::lay_card(Rank rank, std::string card) {
  Account& account = ranks_[rank];
  account.joined = true;
  if (!std::exchange(account.card, std::move(card))) ++cards_laid_;
  if (cards_laid_ < ranks_.size()) {
    if (!waiter_) waiter_ = rank;
    check_exchange();
    return std::nullopt;
  }
  std::vector<std::string> cards;
  cards.reserve(ranks_.size());
  for (Account& each : ranks_) cards.push_back(std::exchange(each.card, std::nullopt).value_or(""));
  cards_laid_ = 0;
  waiter_.reset();
  return cards;
}

void Ledger::withdrew(Rank rank) {
  if (!std::exchange(ranks_[rank].card, std::nullopt)) {
    return blame(rank, 1, " gave up joining just as the others had come");
  }
  --cards_laid_;
  ranks_[rank].joined = false;
  if (waiter_ != rank) return;
  const auto other =
      std::ranges::find_if(ranks_, [](const Account& each) { return each.card.has_value(); });
  waiter_ = other != ranks_.end() ? std::optional<Rank>(other - ranks_.begin()) : std::nullopt;
}

void Ledger::check_exchange() {
  if (!waiter_ || !absentee_ || must_end()) return;
  blame(*absentee_, 1,
        fmt::format(" exited without calling MPI_Init, where {} waits for it",
                    ranks_[*waiter_].name));
}

void Ledger::saw_death(Rank witness, Rank peer) {
  if (!ranks_[witness].report) ranks_[witness].missed_peers.push_back(peer);
}

void Ledger::aborted(Rank rank, int code, const std::string& reason) {
  // Only the low byte reaches a shell, and a failed job never exits 0.
  const int exit_code = code & 0xff;
  blame(rank, exit_code != 0 ? exit_code : 1, ": " + printable(reason));
}

void Ledger::finished(Rank rank) {
  ranks_[rank].joined = false;
  ranks_[rank].has_finalized = true;
}

void Ledger::disconnected(Rank rank) {
  if (ranks_[rank].joined) blame(rank, 1, " ended without calling MPI_Finalize", true);
}

void Ledger::exited(Rank rank, int wait_status) {
  const Account& account = ranks_[rank];
  const int signal = WIFSIGNALED(wait_status) ? WTERMSIG(wait_status) : 0;
  if (closed_ && (signal == SIGTERM || signal == SIGKILL)) return;
  const int code = signal != 0 ? 128 + signal : WEXITSTATUS(wait_status);
  const std::string how = " " + describe_exit(wait_status);
  if (code != 0 && (account.joined || !account.has_finalized)) return blame(rank, code, how);
  if (account.joined) return blame(rank, 1, " exited without calling MPI_Finalize");
  if (code != 0 && !closed_ && !late_failure_) late_failure_ = {code, account.name + how};
  if (!absentee_) absentee_ = rank;
  check_exchange();
}

void Ledger::lost_host(Failure failure) { reports_.push_back({std::move(failure), std::nullopt}); }

void Ledger::record(Failure failure) {
  if (!closed_) reports_.push_back({std::move(failure), std::nullopt});
}

void Ledger::blame(Rank rank, int exit_code, const std::string& what, bool provisional) {
  Account& account = ranks_[rank];
  Report report{{exit_code, account.name + what}, rank, provisional};
  if (account.report) {
    if (reports_[*account.report].provisional) reports_[*account.report] = std::move(report);
    return;
  }
  const auto explains = [&](const Report& earlier) { return excuse(earlier) == rank; };
  if (closed_ && (provisional || std::ranges::none_of(reports_, explains))) return;
  account.report = reports_.size();
  reports_.push_back(std::move(report));
}

std::optional<Rank> Ledger::excuse(const Report& report) const {
  if (!report.rank) return std::nullopt;
  for (const Rank peer : ranks_[*report.rank].missed_peers) {
    if (ranks_[peer].joined) return peer;
  }
  return std::nullopt;
}

std::optional<Failure> Ledger::verdict() const {
  if (reports_.empty()) return late_failure_;
  if (!late_failure_) return first_cause();
  // A script's first program has failed, and the other ranks wait for its second.
  if (absentee_ && reports_.front().rank == absentee_) return late_failure_;
  Failure failure = first_cause();
  failure.description = fmt::format("{}; then {}", late_failure_->description, failure.description);
  return failure;
}

Failure Ledger::first_cause() const {
  const auto first =
      std::ranges::find_if(reports_, [this](const Report& each) { return !excuse(each); });
  if (first == reports_.end()) {
    // Each of these ranks failed because it lost another. One of which nothing was heard is on a
    // host that cannot be reached, so the exit code is that of a lost host.
    const auto lost_a_silent_rank = std::ranges::find_if(
        reports_, [this](const Report& each) { return !ranks_[*excuse(each)].report; });
    const Report& witness =
        lost_a_silent_rank != reports_.end() ? *lost_a_silent_rank : reports_.front();
    return Failure{1, fmt::format("contact with {} was lost (then {})",
                                  ranks_[*excuse(witness)].name, witness.failure.description)};
  }
  Failure failure = first->failure;
  const auto witness = std::ranges::find_if(reports_, [&](const Report& each) {
    return first->rank && excuse(each) == first->rank && !each.provisional;
  });
  if (witness != reports_.end())
    failure.description += fmt::format(" (then {})", witness->failure.description);
  return failure;
}

}  // namespace minimpi::launcher
