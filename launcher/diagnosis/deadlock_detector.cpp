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
  if (snapshot.question != round_ || state.current || state.finished) return Finding::none;
  state.current = std::move(snapshot);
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

DeadlockDetector::Finding DeadlockDetector::judge() const {
  const bool unchanged = std::ranges::all_of(ranks_, [](const RankState& state) {
    return state.finished ||
           (state.previous && state.current && state.previous->epoch == state.current->epoch &&
            state.previous->traffic == state.current->traffic);
  });
  // A rank that finished during either round may have sent something after a snapshot was taken.
  const bool settled = last_change_ + 1 < round_;
  return unchanged && settled && traffic_balances() ? Finding::deadlock : Finding::ask_again;
}

bool DeadlockDetector::traffic_balances() const {
  std::map<std::pair<Rank, Rank>, std::uint64_t> in_flight;
  for (Rank rank = 0; std::cmp_less(rank, ranks_.size()); ++rank) {
    const std::optional<diagnosis::Snapshot>& snapshot = ranks_[rank].current;
    if (!snapshot) continue;
    for (const diagnosis::Traffic& traffic : snapshot->traffic) {
      if (ranks_.at(traffic.peer).finished) continue;
      in_flight[{rank, traffic.peer}] += traffic.written;
      in_flight[{traffic.peer, rank}] -= traffic.read;
    }
  }
  return std::ranges::all_of(in_flight, [](const auto& entry) { return entry.second == 0; });
}

}  // namespace minimpi::launcher
