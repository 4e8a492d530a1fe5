#pragma once

#include <memory>
#include <vector>

#include "runtime/bootstrap/bootstrap.hpp"
#include "runtime/bootstrap/card.hpp"
#include "runtime/observe/log.hpp"
#include "runtime/transport/shm/transport.hpp"

namespace minimpi {

// Where a rank's peers are. Its size grows with the ranks of one host, not with those of the job.
// It holds no addresses: tcp::Connector fetches each when it is needed.
struct PeerTable {
  // These are false where it is not known.
  bool on_this_machine(Rank peer) const;
  bool on_another_network(Rank peer) const;
  bool all_share_loopback() const { return !job.guessed && job.machine_of.size() == 1; }

  CompressedSequence host_of;  // by peer; a host is a set of ranks that share memory
  int host_count = 1;
  std::vector<Rank> neighbours;  // the other ranks of this host
  std::unique_ptr<shm::Transport> shm;

  bool crowded = false;   // the ranks here must share CPUs
  bool rationed = false;  // and that is because of a quota, which yielding does not spare
  int cpus = 1;           // of all machines together

  JobLayout job;
  int own_network = 0;
};

CreditBudget credit_budget(const Settings& settings, Rank job_size);

// Those that have been changed, of the settings that all ranks must agree on.
std::string shared_settings(const Settings& settings);

// All ranks call this together. In a first round of cards they learn who seems to be on their
// host, and the lowest there offers the others its memory. In a second they say whose they got, so
// a rank that got none is a host of its own. Throws if ranks disagree on a setting that they share.
PeerTable build_peer_table(Bootstrap& bootstrap, const Settings& settings, ServiceThread& service,
                           const Log& log);

}  // namespace minimpi
