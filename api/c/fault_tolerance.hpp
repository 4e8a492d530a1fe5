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

// Whether this is a receive from any source, which such a member may have been meant to send to.
inline bool is_in_doubt(Comm* comm, const Operation* receive) {
  return process.outlives_peers && comm != nullptr && receive != nullptr &&
         receive->stage == Operation::Stage::posted && receive->peer == kAnySource &&
         unacknowledged_failure(*comm) != MPI_UNDEFINED;
}

// Raises the error for such a receive, with this class if the job is fault-tolerant.
[[noreturn, gnu::cold]] void reject_in_doubt(Comm& comm, int error_class);

}  // namespace minimpi::c
