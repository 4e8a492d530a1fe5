#pragma once

#include <map>

#include "runtime/connect/job_connection.hpp"

namespace minimpi {

// A process, as ranks describe it to those of other jobs.
struct ProcessInfo {
  static auto fields(auto& self) { return std::tie(self.id, self.rank, self.host, self.family); }

  ProcessId id = 0;
  Rank rank = 0;             // in its own job
  std::uint64_t host = 0;    // equal for the ranks of one job that share a host
  std::uint64_t family = 0;  // see LauncherLink::family()
};

// A rank's connections to other jobs, and the peers that they add.
//
// Each connection numbers its peers afresh, even a process that another connection reaches already.
// So no two ranks must agree on when to close one: a rank closes its end once none of its lists of
// members names those peers, and then uses their numbers again.
class ConnectedJobs {
 public:
  // Connections enter and leave `transports`, and after that `on_change` is called.
  ConnectedJobs(Bootstrap& own, const PeerTable& own_peers,
                const JobConnection::Surroundings& around, Protocol& protocol,
                std::vector<Transport*>& transports, Callback on_change);

  bool empty() const { return entries_.empty(); }
  // For any peer, those of this job too.
  ProcessInfo process(Rank peer) const;
  bool is_of_this_job(const ProcessInfo& process) const;
  // For a peer of another job. Windows and collectives share memory only within a job, so it never
  // has the host of a rank from a different one.
  int host_of(Rank peer) const;
  Members make_members(std::vector<Rank> peers) const;

  // Makes peers of the `remote` group, whose members do the same with ours. They are the ranks from
  // `remote_start` on in `bootstrap`, which is null if both groups lie in this job. Other threads
  // may use the runtime while the bootstrap waits.
  Members connect(std::unique_ptr<Bootstrap> bootstrap, Rank remote_start,
                  const std::vector<ProcessInfo>& remote);
  // Closes what it can without waiting, and is called again from time to time. Returns
  // whether it has tried, which may have moved other messages too.
  bool close_unused();
  // Called from time to time. Where the peer that was watched has gone, it watches the next.
  void keep_watching();
  diagnosis::Ties ties() const;

  std::vector<const PeerTable*> peer_tables() const;
  void note_wait() const;
  void show_work(Work work) const;

 private:
  struct Entry {
    std::vector<ProcessInfo> processes;
    std::vector<int> hosts;
    std::weak_ptr<const void> lease;            // that the lists of members hold
    std::unique_ptr<JobConnection> connection;  // null while it is being made
    Rank watched = 0;                           // the first of the processes that this rank watches
    Rank gone = 0;  // how many, from that one on, are known to have gone or are of this job
  };
  using Entries = std::map<Rank, Entry>;  // by their first peer

  Entries::const_iterator entry_of(Rank peer) const;
  Rank find_free_numbers(Rank count) const;
  std::vector<int> number_hosts(const std::vector<ProcessInfo>& processes);
  void watch_peers(Rank first, Entry& entry, Rank local_rank, Rank local_count);
  bool is_unused(Rank first, const Entry& entry) const;
  bool try_to_close(Rank first, const Entry& entry);

  const ProcessId first_id_;  // that of this job's rank 0
  const Rank job_size_;
  const std::uint64_t family_;
  const PeerTable& own_peers_;
  JobConnection::Surroundings around_;
  Protocol& protocol_;
  std::vector<Transport*>& transports_;
  Callback on_change_;
  Entries entries_;
  int next_host_;
};

}  // namespace minimpi
