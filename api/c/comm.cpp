#include "api/c/comm.hpp"

#include <algorithm>
#include <array>

#include "api/c/diagnosis/epilogue.hpp"
#include "api/c/entry.hpp"
#include "api/c/group.hpp"
#include "runtime/runtime.hpp"

namespace minimpi::c {
namespace {

// Children count up from 0, and a Team takes the highest number.
constexpr std::uint64_t kLocalSideSalt = std::uint64_t{1} << 63;

// Of an intercommunicator's groups, the one whose rank 0 is earlier in the job comes first.
bool comes_first(const Communicator& own, const Members& remote) {
  return own.job_rank(0) < remote->front();
}

Communicator both_sides(const Communicator& own, const Members& remote) {
  const bool first = comes_first(own, remote);
  std::vector<Rank> all = *own.members();
  all.insert(first ? all.end() : all.begin(), remote->begin(), remote->end());
  const Rank rank = own.rank() + static_cast<Rank>(first ? 0 : remote->size());
  return {own.engine(), to_members(std::move(all)), rank, own.context()};
}

Comm* make_predefined(const Communicator& peers, MPI_Comm handle, const char* name) {
  auto* comm = new Comm(peers);
  comm->handle = handle;
  comm->name = name;
  comm->retain();
  return comm;
}

// What must happen while a communicator's handle still works.
void wind_up(Comm& comm) {
  comm.attributes.clear(comm.handle);
  if (comm.send_buffer) comm.send_buffer->flush();
  note_end_of(comm);
}

void free_comm(MPI_Comm& handle) {
  Comm& comm = to_comm(handle);
  if (is_predefined(handle)) reject(MPI_ERR_COMM, "a predefined communicator cannot be freed");
  wind_up(comm);
  comms.erase(comm.handle);
  handle = MPI_COMM_NULL;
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

Sides::Sides(const Communicator& own, const Members& remote)
    : local_start(comes_first(own, remote) ? 0 : static_cast<Rank>(remote->size())),
      remote_start(local_start == 0 ? own.size() : 0),
      local(*process.workspace,
            own.view(derive_context(own.context(), kLocalSideSalt + local_start))) {}

Comm::Comm(const Communicator& members) : peers(members), team(*process.workspace, members) {}

Comm::Comm(const Comm& original, ContextId context)
    : peers(original.peers.view(context)), team(original.team, context) {}

Comm::Comm(const Communicator& own, const Members& remote)
    : peers(own.engine(), remote, own.rank(), own.context()),
      team(*process.workspace, both_sides(own, remote)),
      sides(std::make_unique<Sides>(own, remote)) {}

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

MPI_Comm publish(const Ref<Comm>& comm) { return comm->handle = comms.insert(comm); }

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
  wind_up(*process.self);
  wind_up(*process.world);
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
// No job is spawned by another.
MINIMPI_ENTRY(MPI_Comm_get_parent, (MPI_Comm * parent), kNoComm, out(parent) = MPI_COMM_NULL)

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

MINIMPI_ENTRY(MPI_Comm_free, (MPI_Comm * comm), comm, free_comm(out(comm)))
MINIMPI_ENTRY(MPI_Comm_disconnect, (MPI_Comm * comm), comm, free_comm(out(comm)))
MINIMPI_HANDLE_ENTRIES(MPI_Comm, MPI_Comm, comms)

}  // namespace minimpi::c
