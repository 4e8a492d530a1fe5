#pragma once

#include <memory>
#include <vector>

#include "runtime/bootstrap/bootstrap.hpp"
#include "runtime/observe/log.hpp"
#include "runtime/transport/shm/transport.hpp"

namespace minimpi {

// Where the ranks of a job are, as one of them sees it.
struct PeerTable {
  std::vector<int> host_of;
  int host_count = 1;
  std::vector<Rank> neighbours;  // the other ranks that this one shares memory with
  std::unique_ptr<shm::Transport> shm;

  bool one_loopback = true;           // all ranks reach the same loopback interface
  std::vector<bool> on_this_machine;  // by rank; a machine may hold several hosts, as containers
  bool crowded = false;               // this machine has more ranks than CPUs that they may use
  int cpus = 1;                       // of all machines together
  bool rationed = false;              // crowded because of a quota, which yielding does not spare
};

// Takes two exchanges of cards. In the first, ranks learn who seems to be on their host, and the
// lowest there offers the others its memory. In the second they say who got it, so a rank that
// could not is a host of its own.
PeerTable build_peer_table(Bootstrap& bootstrap, const Settings& settings, ServiceThread& service,
                           const Log& log);

}  // namespace minimpi
