#pragma once

#include "api/c/comm.hpp"

// What the other calls need to know of failures.
namespace minimpi::c {

// Makes the object that serves revocations and agreements, for a runtime that has just started.
membership::Recovery* start_recovery();

void refuse_if_revoked(const Comm& comm);

// For a call on `parent` that talks in a team of its own. While this exists, revoking the parent
// revokes that team too.
class RevokedAlong final : private Watcher {
 public:
  RevokedAlong(const Communicator& parent, const Team& team);
  ~RevokedAlong();

 private:
  bool poll() override;

  ContextId parent_;
  ContextId context_;
};

// A barrier that leaves out the members that fail. A group's context serves for only one.
void meet_survivors(const Communicator& group);

// A member that has failed, and whose failure the program has not acknowledged, or MPI_UNDEFINED.
Rank unacknowledged_failure(Comm& comm);

// Whether this is an unmatched receive from any source, in a process that may outlive its peers.
inline bool awaits_anyone(const Comm* comm, const Operation* receive) {
  return process.outlives_peers && comm != nullptr && receive != nullptr &&
         receive->stage == Operation::Stage::posted && receive->peer == kAnySource;
}

// Whether a member that has failed may have been meant to send to such a receive.
inline bool is_in_doubt(Comm* comm, const Operation* receive) {
  return awaits_anyone(comm, receive) && unacknowledged_failure(*comm) != MPI_UNDEFINED;
}

// Whether all have gone who could send to such a receive. It sees to it that this becomes known.
bool no_sender_is_left(Comm& comm);

// Whether a peer that seems to have left may in truth have died with the rest of its job.
inline bool departures_are_doubtful(Comm* comm) {
  return process.outlives_peers && !process.fault_tolerant && comm != nullptr &&
         unacknowledged_failure(*comm) != MPI_UNDEFINED;
}

// For a call that is about to wait for such a receive: raises an error if it is in doubt, or nobody
// is left to send to it. Only a fault-tolerant job gets the class that is given.
void refuse_hopeless_wait(Comm& comm, int class_if_in_doubt);

}  // namespace minimpi::c
