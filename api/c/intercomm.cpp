// Making and merging intercommunicators.

#include <algorithm>

#include "api/c/dynamic/dynamic.hpp"
#include "api/c/entry.hpp"
#include "api/c/fault_tolerance.hpp"
#include "runtime/runtime.hpp"
#include "topo/split.hpp"

namespace minimpi::c {
namespace {

constexpr std::uint64_t kLeadersSalt = std::uint64_t{1} << 61;

// A communicator for the two leaders alone. Each is rank 0 at its own end, and finds the other as
// rank 0.
Communicator communicator_with_leader(Rank job_rank, ContextId place) {
  const ProcessId own = process.engine->process_id(process.runtime->world().rank());
  const ProcessId other = process.engine->process_id(job_rank);
  const ContextId context =
      derive_context(derive_context(place, std::min(own, other)), std::max(own, other));
  return {*process.engine, to_members({job_rank}), 0, context};
}

void check_disjoint(const Communicator& own, std::span<const Rank> remote) {
  const MemberIndex index(*own.members());
  for (const Rank member : remote) {
    if (index.contains(member))
      reject(MPI_ERR_COMM, "rank {} of the job is in both groups", member);
  }
}

// Only the leader calls `find_leader`. If it refuses the leader's arguments, the whole group fails.
template <class FindLeader>
Ref<Comm> connect_groups(Comm& local, int leader, FindLeader find_leader) {
  Ref<Comm> comm =
      meet_group(local, to_member(leader, local.peers.size(), "the local leader"), [&] {
        const Communicator other = find_leader();
        check_disjoint(local.peers, *other.members());
        return dynamic::swap_by_messages(*process.workspace, other);
      });
  check_disjoint(local.peers, *comm->peers.members());
  return comm;
}

// The leaders talk under a context of their own, so the program's messages cannot get in the way.
Ref<Comm> connect_through(Comm& local, int leader, MPI_Comm peer_comm, int remote_leader, int tag) {
  std::optional<RevokedAlong> tie;
  return connect_groups(local, leader, [&] {
    const Communicator& peers = to_comm(peer_comm).peers;
    if (tag < 0) reject(MPI_ERR_TAG, "the tag {} is negative", tag);
    const Rank peer = peers.job_rank(to_member(remote_leader, peers.size(), "the remote leader"));
    Communicator leaders =
        communicator_with_leader(peer, derive_context(peers.context(), kLeadersSalt + tag));
    tie.emplace(peers, Team(*process.workspace, leaders));
    return leaders;
  });
}

Ref<Comm> connect_by_name(const Group& own, int leader, MPI_Group other, int remote_leader,
                          std::string_view name, const Info& hints, const Errhandler& errhandler) {
  if (own.ranks().empty() || other == MPI_GROUP_EMPTY) return {};
  Comm local(agree_on_communicator(own, meeting_context(name)));
  local.errhandler = errhandler;
  local.session = own.session;
  Ref<Comm> comm = connect_groups(local, leader, [&] {
    const Group remote = to_group(other);
    const Rank peer =
        remote.ranks()[to_member(remote_leader, remote.ranks().size(), "the remote leader")];
    return communicator_with_leader(peer, derive_context(meeting_context(name), kLeadersSalt));
  });
  apply_hints(*comm, hints);
  return comm;
}

// A merge is a split of both groups into one, with `high` as the key that orders them.
Ref<Comm> merge_groups(Comm& parent, bool high) {
  const ContextId context = parent.next_context();
  const auto choices = topo::gather_choices(parent.team, {0, high});
  return make_child(parent, parent.team.comm().view(topo::ranks_with_color(choices, 0), context));
}

}  // namespace

MINIMPI_ENTRY(MPI_Intercomm_create,
              (MPI_Comm local_comm, int local_leader, MPI_Comm peer_comm, int remote_leader,
               int tag, MPI_Comm* newintercomm),
              local_comm, produce(newintercomm, [&] {
                return connect_through(to_intracomm(local_comm), local_leader, peer_comm,
                                       remote_leader, tag);
              }))
MINIMPI_ENTRY(MPI_Intercomm_create_from_groups,
              (MPI_Group local_group, int local_leader, MPI_Group remote_group, int remote_leader,
               const char* stringtag, MPI_Info info, MPI_Errhandler errhandler,
               MPI_Comm* newintercomm),
              errhandler, produce(newintercomm, [&] {
                return connect_by_name(to_group(local_group), local_leader, remote_group,
                                       remote_leader, to_meeting_name(stringtag), to_hints(info),
                                       Errhandler::for_comm(errhandler));
              }))
MINIMPI_ENTRY(MPI_Intercomm_merge, (MPI_Comm intercomm, int high, MPI_Comm* newintracomm),
              intercomm, produce(newintracomm, [&] {
                return merge_groups(to_intercomm(intercomm), high != 0);
              }))

}  // namespace minimpi::c
