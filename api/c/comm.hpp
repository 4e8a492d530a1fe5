#pragma once

#include <memory>
#include <string>

#include "api/c/attributes.hpp"
#include "api/c/errhandler.hpp"
#include "api/c/handles.hpp"
#include "api/c/info.hpp"
#include "api/c/process.hpp"
#include "api/c/session.hpp"
#include "collectives/intercomm.hpp"

namespace minimpi {
class PartitionedOrder;
namespace topo {
class Topology;
}
}  // namespace minimpi

namespace minimpi::c {

// A context is the number that keeps a communicator's messages apart from all others. That of
// MPI_COMM_WORLD is 0, and every context is a hash that starts from it or from one of these.
inline constexpr ContextId kSelfContext = 1;
inline constexpr ContextId kFreshContexts = 2;
inline constexpr ContextId kMeetingContexts = 3;

// What a rank knows of the failures among a communicator's members. See fault_tolerance.cpp.
struct Failures {
  std::vector<Rank> members;     // in the order in which their failures became known
  int acknowledged = 0;          // how many of the first, by the program
  unsigned deaths_seen = 0;      // JobInfo::deaths, when the members were last looked at
  Rank senders_passed = 0;       // see no_sender_is_left()
  std::uint64_t agreements = 0;  // so far, for agreeing and for shrinking
};

// What an MPI_Comm names. Pending requests keep it alive after MPI_Comm_free.
struct Comm : Counted {
  explicit Comm(const Communicator& members);
  // The ranks of an intracommunicator without hints, under another context. It allocates nothing.
  Comm(const Comm& original, ContextId context);
  // An intercommunicator. Both groups give the same context.
  Comm(const Communicator& own, const Members& remote);

  bool is_inter() const { return sides != nullptr; }
  const Communicator& local() const { return is_inter() ? sides->local.comm() : peers; }
  Rank local_size() const { return local().size(); }

  // The context for the next communicator that all ranks make from this one.
  ContextId next_context() { return derive_context(peers.context(), children++); }

  // Whom point-to-point calls address: on an intercommunicator, the remote group.
  Communicator peers;
  // Where its collectives run. On an intercommunicator, it has both groups.
  Team team;
  std::unique_ptr<Sides> sides;  // null unless it is an intercommunicator
  std::shared_ptr<const topo::Topology> topology;
  std::uint64_t children = 0;
  bool in_blocking_collective = false;
  Failures failures;
  std::shared_ptr<PartitionedOrder> partitioned;  // null until it is needed

  MPI_Comm handle = MPI_COMM_NULL;
  Errhandler errhandler;
  Ref<SendBuffer> send_buffer;
  // Null unless it derives from a session.
  Ref<Session> session;
  std::string name;
  // The info keys that it was given, if they have an effect.
  Info hints;
  Attributes<MPI_Comm> attributes;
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

template <class Predicate>
const Comm* find_comm_where(Predicate holds) {
  const Comm* found = nullptr;
  for (const Comm* comm : {process.world, process.self}) {
    if (comm != nullptr && holds(*comm)) found = comm;
  }
  comms.for_each([&](const Ref<Comm>& comm) {
    if (holds(*comm)) found = comm.get();
  });
  return found;
}

[[noreturn, gnu::cold]] void reject_comm(MPI_Comm handle);

inline Comm& to_comm(MPI_Comm handle) {
  Comm* comm = find_comm(handle);
  if (comm == nullptr) reject_comm(handle);
  return *comm;
}

// The same, but an intercommunicator is an error for the first, and any other for the second.
Comm& to_intracomm(MPI_Comm handle);
Comm& to_intercomm(MPI_Comm handle);

// Gives a new communicator its handle.
MPI_Comm publish(const Ref<Comm>& comm);

void apply_hints(Comm& comm, const Info& hints);

// The parts of MPI_Init and MPI_Finalize that concern MPI_COMM_WORLD and MPI_COMM_SELF, in order.
void create_predefined_comms(Runtime& runtime);
void finalize_predefined_comms();
void destroy_predefined_comms();

}  // namespace minimpi::c
