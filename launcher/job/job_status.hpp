#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "runtime/envelope.hpp"

namespace minimpi::launcher {

struct Failure {
  int exit_code;
  std::string description;
  // It is that of a rank, or a spawned job, that has seen a process of another job die.
  bool follows_a_death = false;
};

// What has happened to each rank, and from that, whether the job has failed and who failed first.
// It does no I/O.
class JobStatus {
 public:
  // `names` are what to call the ranks, such as "rank 2 on b".
  explicit JobStatus(std::vector<std::string> names);

  // From now on the job outlives a rank that dies after joining. `on_death` is told of each: with
  // no words as soon as its program is gone, and with how it ended once that is known.
  using OnDeath = std::function<void(Rank, const std::string& description)>;
  void outlive_ranks(OnDeath on_death) { on_death_ = std::move(on_death); }

  // A rank is joining the job. Its card tells the others how to reach it.
  // Returns every rank's card once the last one is in.
  std::optional<std::vector<std::string>> add_card(Rank rank, std::string card);
  // The rank has given up waiting for the others to join, and may try again.
  void withdrew(Rank rank);
  // The rank has found that its peer is dead or cannot be reached.
  void lost_peer(Rank rank, Rank peer);
  void lost_peer_of_other_job(Rank rank) { ranks_[rank].lost_other_job = true; }
  void could_not_reach(Rank peer, const std::string& cause);
  void aborted(Rank rank, int code, const std::string& reason);
  // Further lines that say where the rank is crashing.
  void crashed(Rank rank, std::string stack) { ranks_[rank].stack = std::move(stack); }
  // The rank has completed MPI_Finalize.
  void finished(Rank rank);
  // The rank has closed its last session, and so may end; or it has opened another.
  void allow_exit(Rank rank, bool allowed) { ranks_[rank].joined = !allowed; }
  // The rank's connection to its agent has closed, though a wrapper script may still be running.
  void disconnected(Rank rank);
  void exited(Rank rank, int wait_status);
  // A failure that is no rank's own, such as a signal or a timeout.
  void record(Failure failure);
  // Ranks that end from now on do so because of Ctrl-C, whose record is still to come.
  void interrupt() { interrupted_ = true; }
  // The same as record(), but it counts even after close(): ranks may have noticed the loss before
  // minirun did.
  void lost_host(Failure failure);
  // minirun is about to end the ranks. Agents do not report the deaths that they cause, but news of
  // an earlier one may still come.
  void close() { closed_ = true; }

  bool failed() const { return must_end() || late_failure_; }
  // Whether the other ranks must be ended. They need not be for one that fails after MPI_Finalize.
  bool must_end() const { return !reports_.empty(); }
  // The failure that minirun reports and exits with; nothing for a job that has succeeded.
  std::optional<Failure> verdict() const;

 private:
  struct RankStatus {
    std::string name;
    std::optional<std::string> card = {};  // held until all ranks have sent theirs
    std::vector<Rank> lost_peers = {};     // those that it found dead or unreachable
    std::string why_unreachable = {};
    std::string stack = {};
    bool joined = false;  // between MPI_Init and MPI_Finalize
    bool has_finalized = false;
    bool lost_other_job = false;
    std::optional<std::size_t> report = {};  // its place in reports_
  };

  struct Report {
    Failure failure;
    std::optional<Rank> rank;
    // The rank's program is gone, but a wrapper has yet to tell how it ended.
    bool provisional = false;
  };

  void blame(Rank rank, int exit_code, const std::string& what, bool provisional = false);
  void outlive(Rank rank, int exit_code, const std::string& how);
  void check_for_missing_rank();
  Failure first_cause() const;
  // The peer whose loss explains a rank's failure, if there is one.
  std::optional<Rank> lost_peer_of(const Report& report) const;

  std::vector<RankStatus> ranks_;
  std::size_t card_count_ = 0;
  std::optional<Rank> waiting_rank_;  // has sent its card, and waits for the others
  std::optional<Rank> exited_rank_;   // has exited without ending the job, and so will send no card
  // The first rank that failed after MPI_Finalize.
  std::optional<Failure> late_failure_;
  bool closed_ = false;
  bool interrupted_ = false;
  OnDeath on_death_;               // empty unless the job outlives its ranks
  std::optional<int> death_code_;  // of the first rank that it has outlived
  bool death_was_an_exit_ = false;
  // In the order of arrival, which across processes and hosts is not the order of events.
  std::vector<Report> reports_;
};

}  // namespace minimpi::launcher
