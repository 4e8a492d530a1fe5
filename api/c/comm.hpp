#pragma once

#include "api/c/errhandler.hpp"
#include "api/c/handles.hpp"
#include "api/c/process.hpp"
#include "api/c/session.hpp"
#include "runtime/communicator.hpp"

namespace minimpi::c {

// What an MPI_Comm names. Pending requests keep it alive after MPI_Comm_free.
struct Comm : Counted {
  explicit Comm(Communicator communicator) : peers(std::move(communicator)) {}

  // Whom point-to-point calls address: on an intercommunicator, the remote group.
  Communicator peers;
  MPI_Comm handle = MPI_COMM_NULL;
  Errhandler errhandler;
  Ref<SendBuffer> send_buffer;
  // Null unless it derives from a session.
  Ref<Session> session;
};

inline constinit HandleTable<MPI_Comm, Ref<Comm>> comms;

// Null if the handle names nothing.
inline Comm* find_comm(MPI_Comm handle) {
  if (handle == MPI_COMM_WORLD) [[likely]] {
    return process.world;
  }
  if (const Ref<Comm>* comm = comms.find(handle)) return comm->get();
  return handle == MPI_COMM_SELF ? process.self : nullptr;
}

[[noreturn, gnu::cold]] void reject_comm(MPI_Comm handle);

inline Comm& to_comm(MPI_Comm handle) {
  Comm* comm = find_comm(handle);
  if (comm == nullptr) reject_comm(handle);
  return *comm;
}

// Gives a new communicator its handle.
MPI_Comm publish(const Ref<Comm>& comm);

// The parts of MPI_Init and MPI_Finalize that concern MPI_COMM_WORLD and MPI_COMM_SELF, in order.
void create_predefined_comms(Runtime& runtime);
void finalize_predefined_comms();
void destroy_predefined_comms();

}  // namespace minimpi::c
