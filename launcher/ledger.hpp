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
  void saw_death(Rank witness, Rank peer);
  void aborted(Rank rank, int code, const std::string& reason);
  void finished(Rank rank);
  void disconnected(Rank rank);
  void exited(Rank rank, int wait_status);
  // A failure that is no rank's own: a signal, a timeout, a lost host.
  void record(Failure failure);
  // From now on ranks end because minirun ends them, which is no news.
  void close() { closed_ = true; }

  bool failed() const { return first_ || vanished_ || secondhand_; }
  std::optional<Failure> verdict() const;

 private:
  struct Account {
    std::string name;
    std::optional<std::string> card = {};  // in the exchange that is under way
    std::optional<Rank> dead_peer = {};    // the first death that it saw
    bool joined = false;                   // between MPI_Init and MPI_Finalize
    bool failed = false;
  };

  void blame(Rank rank, int exit_code, const std::string& what);
  void check_exchange();

  std::vector<Account> ranks_;
  std::size_t cards_laid_ = 0;
  std::optional<Rank> waiter_;    // has laid its card
  std::optional<Rank> absentee_;  // has exited in good order, and so will lay no card
  bool closed_ = false;

  // News does not arrive in the order of events, so it is ranked by what it proves.
  std::optional<Failure> first_;       // a failure that nothing else explains
  std::optional<Rank> vanished_;       // its program is gone, but its wrapper has not exited yet
  std::optional<Failure> secondhand_;  // a failure of a rank that had seen a peer die
  Rank secondhand_cause_ = 0;
};

}  // namespace minimpi::launcher
