#pragma once

#include "api/c/comm.hpp"

// What MPI_Finalize, MPI_Session_finalize and MPI_Comm_disconnect must see to before they return.
namespace minimpi::c {

// The communicators that one of those calls ends: a single one, all of a session, or by default all
// of the world model.
struct Scope {
  const Comm* comm = nullptr;
  const Session* session = nullptr;

  bool is_world() const { return comm == nullptr && session == nullptr; }
  // Work without a communicator belongs to the world model.
  bool covers(const Comm* other) const {
    if (other == nullptr) return is_world();
    return comm != nullptr ? other == comm : other->session.get() == session;
  }
};

// Waits for the work in the scope that the program has no handle left to wait for. Its buffers are
// then the program's again. Peers are still making progress while this runs.
void complete_pending_work(const Scope& scope);

}  // namespace minimpi::c
