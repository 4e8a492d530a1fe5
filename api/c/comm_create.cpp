// Making communicators. All ranks work out a new context from their parent's, so a duplicate
// needs no message at all, and a split only needs everyone's choice.

#include "api/c/comm_create.hpp"

#include "api/c/entry.hpp"
#include "api/c/fault_tolerance.hpp"
#include "api/c/request.hpp"
#include "collectives/execution.hpp"
#include "runtime/runtime.hpp"
#include "topo/split.hpp"

namespace minimpi::c {
namespace {

constexpr std::uint64_t kGroupMeetingSalt = std::uint64_t{1} << 62;
constexpr const char* kResourceKey = "mpi_hw_resource_type";
constexpr const char* kSharedMemory = "mpi_shared_memory";

// The copy gets its handle first: if a copy callback fails, delete callbacks undo the earlier ones.
void duplicate(MPI_Comm handle, MPI_Info info, MPI_Comm* newcomm) {
  Comm& parent = to_comm(handle);
  Ref<Comm> copy;
  produce(newcomm, [&] {
    copy = same_ranks(parent);
    copy->topology = parent.topology;
    apply_hints(*copy, to_hints(info));
    return copy;
  });
  try {
    parent.attributes.copy_to(handle, copy->attributes);
  } catch (const Rejection&) {
    *newcomm = MPI_COMM_NULL;
    copy->attributes.clear(copy->handle);
    comms.erase(copy->handle);
    throw;
  }
}

void start_duplicate(MPI_Comm handle, MPI_Info info, MPI_Comm* newcomm, MPI_Request* request) {
  out(request) = MPI_REQUEST_NULL;
  duplicate(handle, info, newcomm);
  *request = finished_request();
}

Ref<Comm> split_comm(Comm& parent, int color, int key) {
  if (color < 0 && color != MPI_UNDEFINED) reject(MPI_ERR_ARG, "the color {} is negative", color);
  const ContextId context = derive_context(parent.next_context(), color);
  const auto choices = topo::gather_choices(parent.team, {color, key});
  if (color == MPI_UNDEFINED) return {};
  const auto chosen = [&](Rank start, Rank size) {
    return topo::ranks_with_color(std::span(choices).subspan(start, size), color);
  };
  if (!parent.is_inter()) {
    return make_child(parent, parent.peers.view(chosen(0, parent.peers.size()), context));
  }
  std::vector<Rank> remote = chosen(parent.sides->remote_start, parent.peers.size());
  if (remote.empty()) return {};
  for (Rank& rank : remote) rank = parent.peers.job_rank(rank);
  const auto own = chosen(parent.sides->local_start, parent.local_size());
  return make_child(parent, parent.local().view(own, context), to_members(std::move(remote)));
}

bool spans_hosts(const Communicator& ranks) {
  for (Rank rank = 1; rank < ranks.size(); ++rank) {
    if (ranks.host_of(rank) != ranks.host_of(0)) return true;
  }
  return false;
}

// Ranks are not bound to any part of a host, so a host is the only hardware that they share.
int color_for_type(const Comm& parent, int type, const Info& hints) {
  const Communicator& own = parent.local();
  const Communicator& all = parent.team.comm();
  const int host = all.hosts()[all.rank()];
  switch (type) {
    case MPI_UNDEFINED:
      return MPI_UNDEFINED;
    case MPI_COMM_TYPE_SHARED:
      return host;
    case MPI_COMM_TYPE_HW_UNGUIDED:
      return spans_hosts(own) ? host : MPI_UNDEFINED;
    case MPI_COMM_TYPE_RESOURCE_GUIDED:
      if (const auto name = value_of(hints, "mpi_pset_name")) {
        const Members set = find_process_set(*name);
        return set ? set->front() : MPI_UNDEFINED;
      }
      [[fallthrough]];
    case MPI_COMM_TYPE_HW_GUIDED:
      return value_of(hints, kResourceKey) == kSharedMemory ? host : MPI_UNDEFINED;
    default:
      reject(MPI_ERR_ARG, "{} is not a split type", type);
  }
}

Ref<Comm> split_by_type(Comm& parent, int type, int key, MPI_Info info) {
  Ref<Comm> part = split_comm(parent, color_for_type(parent, type, to_hints(info)), key);
  if (!part) return part;
  apply_hints(*part, to_hints(info));
  if (type == MPI_COMM_TYPE_HW_UNGUIDED && !is_predefined(info)) {
    set_info(info, kResourceKey, kSharedMemory);
  }
  return part;
}

// The parent's ranks for the members of a group, which must be part of the parent's.
std::vector<Rank> places_in(const Comm& parent, const Group& group) {
  const MemberIndex index(*parent.local().members());
  std::vector<Rank> places;
  for (const Rank member : group.ranks()) {
    if (!index.contains(member)) {
      reject(MPI_ERR_GROUP, "the group has rank {} of the job, and the communicator does not",
             member);
    }
    places.push_back(index.place_of(member));
  }
  return places;
}

// Ranks may name different groups, which are then disjoint.
Ref<Comm> create_for_all(Comm& parent, const Group& group) {
  const std::vector<Rank> places = places_in(parent, group);
  const Rank rank = own_rank_in(group.ranks());
  if (parent.is_inter()) return split_comm(parent, rank == MPI_UNDEFINED ? rank : 0, rank);
  const ContextId family = parent.next_context();
  if (rank == MPI_UNDEFINED) return {};
  const ContextId context = derive_context(family, places.front());
  return make_child(parent, parent.peers.view(places, context));
}

Ref<Comm> create_for_group(const Comm& parent, const Group& group, int tag) {
  if (tag < 0) reject(MPI_ERR_TAG, "the tag {} is negative", tag);
  std::vector<Rank> peers = places_in(parent, group);
  if (own_rank_in(group.ranks()) == MPI_UNDEFINED) return {};
  for (Rank& peer : peers) peer = parent.peers.job_rank(peer);
  const ContextId place = derive_context(parent.peers.context(), kGroupMeetingSalt + tag);
  return make_child(parent,
                    agree_on_communicator({to_members(std::move(peers)), {}}, place, &parent));
}

Ref<Comm> create_from_group(const Group& group, std::string_view name, const Info& hints,
                            const Errhandler& errhandler) {
  if (group.ranks().empty()) return {};
  Ref<Comm> comm = make_ref<Comm>(agree_on_communicator(group, meeting_context(name)));
  comm->errhandler = errhandler;
  comm->session = group.session;
  apply_hints(*comm, hints);
  return comm;
}

// A broadcast of plain messages, which leaves no state behind in a context that may be used again.
Task bcast_by_messages(Context& ctx, const minimpi::Call& call) {
  if (ctx.rank() != 0) co_await ctx.recv(call.recv, (ctx.rank() - 1) / 2);
  Batch sends(ctx);
  for (Rank child = 2 * ctx.rank() + 1; child < std::min(2 * ctx.rank() + 3, ctx.size()); ++child) {
    sends.send(call.recv, child);
  }
  co_await sends;
}

}  // namespace

Ref<Comm> same_ranks(Comm& parent) {
  refuse_if_revoked(parent);
  const ContextId context = parent.next_context();
  if (parent.is_inter()) {
    return make_child(parent, parent.local().view(context), parent.peers.members());
  }
  if (parent.hints.empty()) return make_child(parent, parent, context);
  return make_child(parent, parent.peers.view(context));
}

ContextId fresh_context() {
  static std::uint64_t made = 0;
  const ProcessId own = process.engine->process_id(process.runtime->world().rank());
  return derive_context(derive_context(kFreshContexts, own), made++);
}

ContextId meeting_context(std::string_view name) {
  ContextId context = kMeetingContexts;
  for (const char letter : name)
    context = derive_context(context, static_cast<unsigned char>(letter));
  return context;
}

std::string_view to_meeting_name(const char* stringtag) {
  const std::string_view name = to_text(stringtag, "the string tag");
  if (name.size() >= MPI_MAX_STRINGTAG_LEN) {
    reject(MPI_ERR_ARG, "a string tag of {} characters is longer than {}", name.size(),
           MPI_MAX_STRINGTAG_LEN - 1);
  }
  return name;
}

// Rank 0 makes up a context, which travels down a binary tree. Counting the calls for each group
// would save these messages, but would have to remember every group and tag for good.
Communicator agree_on_communicator(const Group& group, ContextId place, const Comm* parent) {
  const Rank rank = own_rank_in(group.ranks());
  if (rank == MPI_UNDEFINED) reject(MPI_ERR_GROUP, "this rank is not in the group");
  for (const Rank member : group.ranks()) {
    place = derive_context(place, process.engine->process_id(member));
  }
  Team team(*process.workspace, Communicator(*process.engine, group.members, rank, place));
  std::optional<RevokedAlong> tie;
  if (parent != nullptr) tie.emplace(parent->peers, team);
  ContextId context = fresh_context();
  run(team, {.kind = Collective::other,
             .recv = {&context, sizeof context},
             .procedure = bcast_by_messages});
  return team.comm().view(context);
}

MINIMPI_ENTRY(MPI_Comm_dup, (MPI_Comm comm, MPI_Comm* newcomm), comm,
              duplicate(comm, MPI_INFO_NULL, newcomm))
MINIMPI_ENTRY(MPI_Comm_dup_with_info, (MPI_Comm comm, MPI_Info info, MPI_Comm* newcomm), comm,
              duplicate(comm, info, newcomm))
MINIMPI_ENTRY(MPI_Comm_idup, (MPI_Comm comm, MPI_Comm* newcomm, MPI_Request* request), comm,
              start_duplicate(comm, MPI_INFO_NULL, newcomm, request))
MINIMPI_ENTRY(MPI_Comm_idup_with_info,
              (MPI_Comm comm, MPI_Info info, MPI_Comm* newcomm, MPI_Request* request), comm,
              start_duplicate(comm, info, newcomm, request))

MINIMPI_ENTRY(MPI_Comm_split, (MPI_Comm comm, int color, int key, MPI_Comm* newcomm), comm,
              produce(newcomm, [&] { return split_comm(to_comm(comm), color, key); }))
MINIMPI_ENTRY(MPI_Comm_split_type,
              (MPI_Comm comm, int split_type, int key, MPI_Info info, MPI_Comm* newcomm), comm,
              produce(newcomm, [&] { return split_by_type(to_comm(comm), split_type, key, info); }))
MINIMPI_ENTRY(MPI_Get_hw_resource_info, (MPI_Info * hw_info), kNoComm,
              out(hw_info) = publish(Info{{kSharedMemory, "true"}}))

MINIMPI_ENTRY(MPI_Comm_create, (MPI_Comm comm, MPI_Group group, MPI_Comm* newcomm), comm,
              produce(newcomm, [&] { return create_for_all(to_comm(comm), to_group(group)); }))
MINIMPI_ENTRY(MPI_Comm_create_group, (MPI_Comm comm, MPI_Group group, int tag, MPI_Comm* newcomm),
              comm, produce(newcomm, [&] {
                return create_for_group(to_intracomm(comm), to_group(group), tag);
              }))
MINIMPI_ENTRY(MPI_Comm_create_from_group,
              (MPI_Group group, const char* stringtag, MPI_Info info, MPI_Errhandler errhandler,
               MPI_Comm* newcomm),
              errhandler, produce(newcomm, [&] {
                return create_from_group(to_group(group), to_meeting_name(stringtag),
                                         to_hints(info), Errhandler::for_comm(errhandler));
              }))

}  // namespace minimpi::c
