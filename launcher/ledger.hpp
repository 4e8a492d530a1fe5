#pragma once

#include <optional>
#include <string>
#include <vector>

#include "runtime/envelope.hpp"

namespace minimpi::launcher {

struct Failure {
  int exit_code;
  std::string description;
};

// What has happened to each rank, and from that, whether the job has failed and who failed first.
// It does no I/O.
class Ledger {
 public:
  // `names` are what to call the ranks, such as "rank 2 on b".
  explicit Ledger(std::vector<std::string> names);

  // Returns every rank's card once the last one is in.
  std::optional<std::vector<std::string>> lay_card(Rank rank, std::string card);
  // The rank has given up waiting for the others to join, and may try again.
  void withdrew(Rank rank);
  void saw_death(Rank witness, Rank peer);
  void aborted(Rank rank, int code, const std::string& reason);
  void finished(Rank rank);
  void allow_exit(Rank rank, bool allowed) { ranks_[rank].joined = !allowed; }
  void disconnected(Rank rank);
  void exited(Rank rank, int wait_status);
  // A failure that is no rank's own, such as a signal or a timeout.
  void record(Failure failure);
  // The same, but it counts even after close(): ranks may have noticed the loss before minirun did.
  void lost_host(Failure failure);
  // From now on ranks end because minirun ends them, which is no news.
  void close() { closed_ = true; }

  bool failed() const { return must_end() || late_failure_; }
  // Whether the other ranks must be ended. They need not be for one that fails after MPI_Finalize.
  bool must_end() const { return !reports_.empty(); }
  std::optional<Failure> verdict() const;

 private:
  struct Account {
    std::string name;
    std::optional<std::string> card = {};  // in the exchange that is under way
    std::vector<Rank> missed_peers = {};   // those that it found gone
    bool joined = false;                   // between MPI_Init and MPI_Finalize
    bool has_finalized = false;
    std::optional<std::size_t> report = {};
  };

  struct Report {
    Failure failure;
    std::optional<Rank> rank;
    // The rank's program is gone, but a wrapper has yet to tell how it ended.
    bool provisional = false;
  };

  void blame(Rank rank, int exit_code, const std::string& what, bool provisional = false);
  void check_exchange();
  Failure first_cause() const;
  // The death that explains a report, if there is one.
  std::optional<Rank> excuse(const Report& report) const;

  std::vector<Account> ranks_;
  std::size_t cards_laid_ = 0;
  std::optional<Rank> waiter_;    // has laid its card
  std::optional<Rank> absentee_;  // has exited without ending the job, and so will lay no card
  // The first rank that failed after MPI_Finalize.
  std::optional<Failure> late_failure_;
  bool closed_ = false;
  // In the order of arrival, which across processes and hosts is not the order of events.
  std::vector<Report> reports_;
};

}  // namespace minimpi::launcher
