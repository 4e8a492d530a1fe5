#include "launcher/ledger.hpp"

#include <fmt/core.h>
#include <sys/wait.h>

#include <csignal>
#include <utility>

#include "launcher/text.hpp"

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

void Ledger::check_exchange() {
  if (!waiter_ || !absentee_ || failed()) return;
  blame(*absentee_, 1,
        fmt::format(" exited without calling MPI_Init, where {} waits for it",
                    ranks_[*waiter_].name));
}

void Ledger::saw_death(Rank witness, Rank peer) {
  if (!ranks_[witness].dead_peer) ranks_[witness].dead_peer = peer;
}

void Ledger::aborted(Rank rank, int code, const std::string& reason) {
  // Only the low byte reaches a shell, and a failed job never exits 0.
  const int exit_code = code & 0xff;
  blame(rank, exit_code != 0 ? exit_code : 1, ": " + reason);
}

void Ledger::finished(Rank rank) { ranks_[rank].joined = false; }

void Ledger::disconnected(Rank rank) {
  const Account& account = ranks_[rank];
  if (closed_ || !account.joined || account.failed) return;
  if (!vanished_ || (ranks_[*vanished_].dead_peer && !account.dead_peer)) vanished_ = rank;
}

void Ledger::exited(Rank rank, int wait_status) {
  if (WIFSIGNALED(wait_status)) {
    const int signal = WTERMSIG(wait_status);
    if (closed_ && (signal == SIGTERM || signal == SIGKILL)) return;
    blame(rank, 128 + signal, " " + describe_exit(wait_status));
  } else if (const int code = WEXITSTATUS(wait_status); code != 0) {
    blame(rank, code, " " + describe_exit(wait_status));
  } else if (ranks_[rank].joined) {
    blame(rank, 1, " exited without calling MPI_Finalize");
  } else if (!absentee_) {
    absentee_ = rank;
    check_exchange();
  }
}

void Ledger::record(Failure failure) {
  if (!first_ && !(closed_ && failed())) first_ = std::move(failure);
}

void Ledger::blame(Rank rank, int exit_code, const std::string& what) {
  Account& account = ranks_[rank];
  const bool was_awaited = vanished_ == rank || (secondhand_ && secondhand_cause_ == rank);
  if (std::exchange(account.failed, true) || (closed_ && !was_awaited)) return;
  if (vanished_ == rank) vanished_.reset();
  std::optional<Failure>& slot = account.dead_peer ? secondhand_ : first_;
  if (slot) return;
  slot = {exit_code, account.name + what};
  if (account.dead_peer) secondhand_cause_ = *account.dead_peer;
}

std::optional<Failure> Ledger::verdict() const {
  std::optional<Failure> failure = first_;
  if (!failure && vanished_) {
    failure = {1, ranks_[*vanished_].name + " ended without calling MPI_Finalize"};
  }
  if (!secondhand_) return failure;
  if (!failure) {
    return Failure{secondhand_->exit_code,
                   fmt::format("contact with {} was lost (then {})", ranks_[secondhand_cause_].name,
                               secondhand_->description)};
  }
  failure->description += fmt::format(" (then {})", secondhand_->description);
  return failure;
}

}  // namespace minimpi::launcher
