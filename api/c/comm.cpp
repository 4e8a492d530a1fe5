#include "api/c/comm.hpp"

#include <algorithm>
#include <array>

#include "api/c/diagnosis/epilogue.hpp"
#include "api/c/diagnosis/origins.hpp"
#include "api/c/entry.hpp"
#include "api/c/finalize.hpp"
#include "api/c/group.hpp"
#include "runtime/connect/connected_jobs.hpp"
#include "runtime/runtime.hpp"

namespace minimpi::c {
namespace {

Comm* make_predefined(const Communicator& peers, MPI_Comm handle, const char* name) {
  auto* comm = new Comm(peers);
  comm->handle = handle;
  comm->name = name;
  comm->retain();
  return comm;
}

// What must happen while a communicator's handle still works.
void prepare_to_free(Comm& comm) {
  comm.attributes.clear(comm.handle);
  if (comm.send_buffer) comm.send_buffer->flush();
  note_end_of(comm);
}

enum class PendingWork { goes_on, completes };

void free_comm(MPI_Comm& handle, PendingWork pending) {
  Comm& comm = to_comm(handle);
  if (is_predefined(handle)) reject(MPI_ERR_COMM, "a predefined communicator cannot be freed");
  prepare_to_free(comm);
  if (pending == PendingWork::completes) complete_pending_work({.comm = &comm});
  comms.erase(comm.handle);
  handle = MPI_COMM_NULL;
  process.runtime->connected_jobs().close_unused();
}

int compare_comms(const Comm& first, const Comm& second) {
  if (&first == &second) return MPI_IDENT;
  if (first.is_inter() != second.is_inter()) return MPI_UNEQUAL;
  static_assert(MPI_CONGRUENT > MPI_IDENT && MPI_SIMILAR > MPI_CONGRUENT &&
                MPI_UNEQUAL > MPI_SIMILAR);
  return std::max({MPI_CONGRUENT,
                   compare_members(*first.local().members(), *second.local().members()),
                   compare_members(*first.peers.members(), *second.peers.members())});
}

Group local_group_of(const Comm& comm) { return {comm.local().members(), comm.session}; }
Group remote_group_of(const Comm& comm) { return {comm.peers.members(), comm.session}; }

Info hints_in_use(const Comm& comm) {
  Info hints = comm.hints;
  hints.emplace_back(kMemoryKinds);
  return hints;
}

}  // namespace

Comm::Comm(const Communicator& members) : peers(members), team(*process.workspace, members) {}

Comm::Comm(const Comm& original, ContextId context)
    : peers(original.peers.view(context)), team(original.team, context) {}

Comm::Comm(const Communicator& own, const Members& remote)
    : peers(own.engine(), remote, own.rank(), own.context()),
      team(*process.workspace, both_groups(own, remote)),
      sides(std::make_unique<Sides>(*process.workspace, own, remote)) {}

void reject_comm(MPI_Comm handle) {
  if (handle == MPI_COMM_WORLD || handle == MPI_COMM_SELF) reject_outside_init();
  reject_handle(handle);
}

Comm& to_intracomm(MPI_Comm handle) {
  Comm& comm = to_comm(handle);
  if (comm.is_inter()) reject(MPI_ERR_COMM, "this call cannot take an intercommunicator");
  return comm;
}

Comm& to_intercomm(MPI_Comm handle) {
  Comm& comm = to_comm(handle);
  if (!comm.is_inter()) reject(MPI_ERR_COMM, "this call needs an intercommunicator");
  return comm;
}

MPI_Comm publish(const Ref<Comm>& comm) { return comm->handle = hand_out(comms, comm); }

void apply_hints(Comm& comm, const Info& hints) {
  if (hints.empty()) return;
  try {
    comm.team.apply(hints);
  } catch (const Error& error) {
    throw Rejection(MPI_ERR_INFO_VALUE, error.what());
  }
  if (comm.is_inter()) comm.sides->local.apply(hints);
  for (const auto& [key, value] : hints) {
    if (key.starts_with("coll.")) assign(comm.hints, key, value);
  }
}

void create_predefined_comms(Runtime& runtime) {
  const Communicator& world = runtime.world();
  process.world = make_predefined(world, MPI_COMM_WORLD, "MPI_COMM_WORLD");
  process.self = make_predefined(world.view(std::array{world.rank()}, kSelfContext), MPI_COMM_SELF,
                                 "MPI_COMM_SELF");
}

void finalize_predefined_comms() {
  prepare_to_free(*process.self);
  prepare_to_free(*process.world);
}

void destroy_predefined_comms() {
  std::exchange(process.self, nullptr)->release();
  std::exchange(process.world, nullptr)->release();
}

MINIMPI_ENTRY(MPI_Comm_rank, (MPI_Comm comm, int* rank), comm,
              out(rank) = to_comm(comm).peers.rank())
MINIMPI_ENTRY(MPI_Comm_size, (MPI_Comm comm, int* size), comm,
              out(size) = to_comm(comm).local_size())
MINIMPI_ENTRY(MPI_Comm_remote_size, (MPI_Comm comm, int* size), comm,
              out(size) = to_intercomm(comm).peers.size())
MINIMPI_ENTRY(MPI_Comm_test_inter, (MPI_Comm comm, int* flag), comm,
              out(flag) = to_comm(comm).is_inter())
MINIMPI_ENTRY(MPI_Comm_group, (MPI_Comm comm, MPI_Group* group), comm,
              out(group) = publish(local_group_of(to_comm(comm))))
MINIMPI_ENTRY(MPI_Comm_remote_group, (MPI_Comm comm, MPI_Group* group), comm,
              out(group) = publish(remote_group_of(to_intercomm(comm))))
MINIMPI_ENTRY(MPI_Comm_compare, (MPI_Comm comm1, MPI_Comm comm2, int* result), comm1,
              out(result) = compare_comms(to_comm(comm1), to_comm(comm2)))

MINIMPI_ENTRY(MPI_Comm_set_name, (MPI_Comm comm, const char* comm_name), comm,
              to_comm(comm).name = to_object_name(comm_name))
MINIMPI_ENTRY(MPI_Comm_get_name, (MPI_Comm comm, char* comm_name, int* resultlen), comm,
              out(resultlen) = write_text(comm == MPI_COMM_NULL ? std::string_view("MPI_COMM_NULL")
                                                                : to_comm(comm).name,
                                          comm_name, MPI_MAX_OBJECT_NAME))
MINIMPI_ENTRY(MPI_Comm_set_info, (MPI_Comm comm, MPI_Info info), comm,
              apply_hints(to_comm(comm), to_hints(info)))
MINIMPI_ENTRY(MPI_Comm_get_info, (MPI_Comm comm, MPI_Info* info_used), comm,
              out(info_used) = publish(hints_in_use(to_comm(comm))))

MINIMPI_ENTRY(MPI_Comm_free, (MPI_Comm * comm), comm, free_comm(out(comm), PendingWork::goes_on))
MINIMPI_ENTRY(MPI_Comm_disconnect, (MPI_Comm * comm), comm,
              free_comm(out(comm), PendingWork::completes))
MINIMPI_HANDLE_ENTRIES(MPI_Comm, MPI_Comm, comms)

}  // namespace minimpi::c
