#pragma once

#include <optional>
#include <span>
#include <vector>

#include "runtime/engine.hpp"
#include "runtime/observe/reports.hpp"
#include "runtime/progress/presence.hpp"
#include "runtime/protocol/protocol.hpp"

namespace minimpi {

// A wait in which nothing has moved for a while.
struct Stall {
  // A peer that must act before the wait can end.
  struct Awaited {
    Rank peer;
    bool for_collective;  // a nonblocking one, in which its part may not have begun yet
  };

  std::span<const Awaited> awaited;  // on any transport
  Clock::duration length;
  bool crowded;
  bool going_to_sleep;  // so it will not ask again soon
};

// How the ranks that a transport was set up with are numbered as peers. Within one job the two are
// the same. Between jobs, the ranks of the other group are the peers from `first` up to `end`.
struct PeerNumbers {
  bool contains(Rank peer) const { return peer >= first && peer < end; }

  Rank offset = 0;  // from a rank to its number as a peer
  Rank first = 0;
  Rank end = INT_MAX;
};

// Carries frames between this rank and some of its peers. It is used under the runtime's lock.
// Whatever a peer wrote must reach the protocol before the news that it has gone.
class Transport {
 public:
  virtual ~Transport() = default;

  virtual bool reaches(Rank peer) const = 0;
  // Called once for a peer. The link lives as long as the transport.
  virtual Link& link(Rank peer) = 0;
  // Hands what has arrived to the protocol, without waiting. Returns whether anything moved.
  virtual bool poll(Protocol& protocol) = 0;
  // Sees to it that the rank's doorbell rings when polling or writing would be worthwhile.
  virtual void prepare_to_sleep(Protocol& protocol) = 0;
  // Called now and then in a long wait. Returns whether it told the protocol of a peer that has
  // gone.
  virtual bool look_for_gone_peers(Protocol& protocol, std::span<const Stall::Awaited> awaited) = 0;
  // One step of shutting down, after the protocol has wound down. True once nothing can be lost.
  virtual bool shut_down(Protocol& protocol) = 0;
  // The last step. It is not polled again.
  virtual void stop_threads() {}
  // Tells the peers whether the end of this process, without shut_down(), would be in good order.
  virtual void allow_exit(Protocol& /*protocol*/, bool /*allowed*/) {}
  // Whether all that was written would reach the peers even if this process ended now.
  virtual bool has_delivered(Protocol& /*protocol*/) { return true; }

  // The rest is for peers that compute. A transport works without it.

  // Gets the awaited peers' part done, by their helpers or by itself. Returns whether anything
  // moved.
  virtual bool unblock(Protocol& /*protocol*/, const Stall& /*stall*/) { return false; }
  // The rank is leaving the library. Returns whether the transport has bytes left to write.
  virtual bool on_leaving(Protocol& /*protocol*/) { return false; }

  // For deadlock detection: adds the bytes written and read on each path where some may be in
  // flight. False if they cannot be told now.
  virtual bool count_traffic(std::vector<diagnosis::Traffic>& /*counts*/) { return true; }
};

}  // namespace minimpi
