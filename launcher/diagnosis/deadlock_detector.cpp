#include "launcher/diagnosis/deadlock_detector.hpp"

#include <algorithm>
#include <map>
#include <utility>

namespace minimpi::launcher {

void DeadlockDetector::start_round() {
  ++round_;
  unanswered_ = 0;
  for (RankState& state : ranks_) {
    state.previous = std::exchange(state.current, std::nullopt);
    if (!state.finished) ++unanswered_;
  }
}

DeadlockDetector::Finding DeadlockDetector::on_snapshot(Rank rank, diagnosis::Snapshot snapshot) {
  RankState& state = ranks_[rank];
  if (snapshot.question != round_ || state.finished) return Finding::none;
  // A rank that has gone on, and waits again, answers again.
  if (std::exchange(state.current, std::move(snapshot))) return Finding::none;
  return --unanswered_ == 0 ? judge() : Finding::none;
}

DeadlockDetector::Finding DeadlockDetector::set_finished(Rank rank, bool finished) {
  RankState& state = ranks_[rank];
  if (std::exchange(state.finished, finished) == finished) return Finding::none;
  const bool had_answered = std::exchange(state.current, std::nullopt).has_value();
  state.previous.reset();
  last_change_ = round_;
  if (had_answered) return Finding::none;
  unanswered_ += finished ? -1 : 1;
  return unanswered_ == 0 ? Finding::ask_again : Finding::none;
}

bool DeadlockDetector::RankState::is_unchanged() const {
  return previous && current && previous->epoch == current->epoch &&
         previous->traffic == current->traffic;
}

// The ranks that have not finished.
std::optional<std::vector<Rank>> DeadlockDetector::all_if_unchanged() const {
  std::vector<Rank> all;
  for (Rank rank = 0; std::cmp_less(rank, ranks_.size()); ++rank) {
    if (ranks_[rank].finished) continue;
    if (!ranks_[rank].is_unchanged()) return std::nullopt;
    all.push_back(rank);
  }
  return all;
}

DeadlockDetector::Finding DeadlockDetector::judge() {
  std::optional<std::vector<Rank>> all = all_if_unchanged();
  return confirm(all && !spans_jobs() ? std::move(*all) : closed_set(/*unchanged_only=*/true));
}

bool DeadlockDetector::spans_jobs() const {
  return std::ranges::any_of(ranks_, [](const RankState& state) {
    return state.current && state.current->ties != diagnosis::Ties::none;
  });
}

bool DeadlockDetector::all_have_finished() const {
  return std::ranges::all_of(ranks_, &RankState::finished);
}

std::optional<Standstill> DeadlockDetector::standstill() const {
  const std::optional<std::vector<Rank>> all = all_if_unchanged();
  if (!all || !(all->empty() || are_stuck(*all))) return std::nullopt;
  Standstill whole{.digest = last_change_, .spans_jobs = spans_jobs()};
  for (const Rank rank : *all) {
    const diagnosis::Snapshot& snapshot = ranks_[rank].current.value();
    if (snapshot.ties == diagnosis::Ties::outside_family) return std::nullopt;
    whole.digest = derive_context(whole.digest, snapshot.epoch);
    for (const diagnosis::Traffic& traffic : snapshot.traffic) {
      if (std::cmp_less(traffic.peer, ranks_.size())) continue;
      whole.in_flight += derive_context(0, traffic.written) - derive_context(0, traffic.read);
    }
  }
  return whole;
}

DeadlockDetector::Finding DeadlockDetector::review() {
  if (closed_set(/*unchanged_only=*/false).empty()) return Finding::none;
  return confirm(closed_set(/*unchanged_only=*/true));
}

bool DeadlockDetector::are_stuck(const std::vector<Rank>& ranks) const {
  // A rank that finished during either round may have sent something after a snapshot was taken.
  const bool settled = last_change_ + 1 < round_;
  return settled && traffic_balances(ranks);
}

DeadlockDetector::Finding DeadlockDetector::confirm(std::vector<Rank> ranks) {
  if (ranks.empty() || !are_stuck(ranks)) return Finding::ask_again;
  deadlocked_ = std::move(ranks);
  return Finding::deadlock;
}

// The most ranks that are blocked and need only each other: all but those from which a chain of
// needs leads to a rank that may go on.
std::vector<Rank> DeadlockDetector::closed_set(bool unchanged_only) const {
  const auto size = static_cast<Rank>(ranks_.size());
  const auto is_of_this_job = [size](Rank peer) { return peer >= 0 && peer < size; };
  std::vector<std::vector<Rank>> needed_by(size);
  std::vector<Rank> may_go_on;
  for (Rank rank = 0; rank < size; ++rank) {
    const std::optional<diagnosis::Snapshot>& snapshot = ranks_[rank].current;
    if (!snapshot || (unchanged_only && !ranks_[rank].is_unchanged()) || snapshot->needs.empty() ||
        !std::ranges::all_of(snapshot->needs, is_of_this_job)) {
      may_go_on.push_back(rank);
    } else {
      for (const Rank peer : snapshot->needs) needed_by[peer].push_back(rank);
    }
  }
  std::vector<bool> stuck(size, true);
  while (!may_go_on.empty()) {
    const Rank rank = may_go_on.back();
    may_go_on.pop_back();
    stuck[rank] = false;
    for (const Rank waiter : std::exchange(needed_by[rank], {})) may_go_on.push_back(waiter);
  }
  std::vector<Rank> closed;
  for (Rank rank = 0; rank < size; ++rank) {
    if (stuck[rank]) closed.push_back(rank);
  }
  return closed;
}

bool DeadlockDetector::traffic_balances(const std::vector<Rank>& among) const {
  std::map<std::pair<Rank, Rank>, std::uint64_t> in_flight;
  for (const Rank rank : among) {
    const std::optional<diagnosis::Snapshot>& snapshot = ranks_[rank].current;
    if (!snapshot) continue;
    for (const diagnosis::Traffic& traffic : snapshot->traffic) {
      if (!std::ranges::binary_search(among, traffic.peer)) continue;
      in_flight[{rank, traffic.peer}] += traffic.written;
      in_flight[{traffic.peer, rank}] -= traffic.read;
    }
  }
  return std::ranges::all_of(in_flight, [](const auto& entry) { return entry.second == 0; });
}

}  // namespace minimpi::launcher
