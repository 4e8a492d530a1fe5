#pragma once

#include <optional>
#include <vector>

#include "runtime/observe/reports.hpp"

namespace minimpi::launcher {

// Says that all ranks of some jobs are blocked, unless another job of their family ends a wait.
struct Standstill {
  friend bool operator==(const Standstill&, const Standstill&) = default;
  static auto fields(auto& self) { return std::tie(self.digest, self.in_flight, self.spans_jobs); }

  std::uint64_t digest = 0;  // changes if any rank wakes
  // A checksum of the bytes written to other jobs and read from them. Over the whole family, the
  // terms cancel only if all have been read.
  std::uint64_t in_flight = 0;
  bool spans_jobs = false;  // some rank is connected to another job
};

// Decides, from rounds of snapshots, whether a job can ever go on. It does no I/O.
//
// A snapshot has the bytes that a rank has sent and received, and an epoch, which changes whenever
// the rank blocks or resumes. A rank answers a round only while it is blocked, and a round is asked
// for only when the one before is complete. So if every rank gives the same epoch twice, there was
// a moment between the rounds at which all were blocked at once. Each has since looked for work and
// found none, and if the byte counts balance, none is on its way either.
//
// The same proof holds for a part of the job, if its ranks need none outside it. Then the rounds
// need not be complete: an answer counts only if it comes before the next round is asked for.
class DeadlockDetector {
 public:
  enum class Finding {
    none,       // the round is not complete
    ask_again,  // it is, and proves nothing
    deadlock,
  };

  explicit DeadlockDetector(Rank size) : ranks_(size), unanswered_(size) {}

  std::uint32_t round() const { return round_; }
  void start_round();
  Finding on_snapshot(Rank rank, diagnosis::Snapshot snapshot);
  // Judges a round that some ranks have not answered, and may never.
  Finding review();
  // After a finding of deadlock, the ranks that can never go on.
  const std::vector<Rank>& deadlocked() const { return deadlocked_; }
  // Whether some rank has answered this round that it is connected to another job.
  bool spans_jobs() const;
  // What this round proves about the whole job. One whose ranks have all finished needs no round.
  std::optional<Standstill> standstill() const;
  bool all_have_finished() const;
  // A rank that has shut down takes no part, until a script runs another program in its place.
  Finding set_finished(Rank rank, bool finished);
  bool has_finished(Rank rank) const { return ranks_[rank].finished; }

 private:
  struct RankState {
    bool finished = false;
    std::optional<diagnosis::Snapshot> current;
    std::optional<diagnosis::Snapshot> previous;

    bool is_unchanged() const;
  };

  Finding judge();
  std::optional<std::vector<Rank>> all_if_unchanged() const;
  bool are_stuck(const std::vector<Rank>& ranks) const;
  Finding confirm(std::vector<Rank> ranks);
  std::vector<Rank> closed_set(bool unchanged_only) const;
  bool traffic_balances(const std::vector<Rank>& among) const;

  std::vector<RankState> ranks_;
  std::vector<Rank> deadlocked_;
  Rank unanswered_;
  std::uint32_t round_ = 1;
  std::uint32_t last_change_ = 0;  // the round in which a rank last finished or rejoined
};

}  // namespace minimpi::launcher
