// Making and merging intercommunicators. Each of the two groups names one rank as its leader. The
// leaders exchange their groups' members, and each broadcasts what it has learned.

#include <algorithm>

#include "api/c/comm_create.hpp"
#include "api/c/entry.hpp"
#include "collectives/execution.hpp"
#include "runtime/runtime.hpp"
#include "topo/split.hpp"

namespace minimpi::c {
namespace {

constexpr std::uint64_t kLeadersSalt = std::uint64_t{1} << 61;

// A communicator for the two leaders alone. Each is rank 0 at its own end, and finds the other as
// rank 0.
Communicator communicator_with_leader(Rank job_rank, ContextId place) {
  const Rank own = process.runtime->world().rank();
  const ContextId context =
      derive_context(derive_context(place, std::min(own, job_rank)), std::max(own, job_rank));
  return {*process.engine, to_members({job_rank}), 0, context};
}

// What a leader tells the other leader, and then its own group. The members follow.
struct GroupSummary {
  ContextId context = 0;
  std::int32_t members = 0;
  std::int32_t error = MPI_SUCCESS;
};

Payload bytes_of(const std::vector<Rank>& ranks) {
  return {ranks.data(), ranks.size() * sizeof(Rank)};
}

Task swap_with_leader(Context& ctx, const minimpi::Call& call) {
  Exchange both = ctx.exchange(call.send, 0, call.recv, 0);
  co_await both;
}

void check_disjoint(const Communicator& own, std::span<const Rank> remote) {
  const MemberIndex index(*own.members());
  for (const Rank member : remote) {
    if (index.contains(member))
      reject(MPI_ERR_COMM, "rank {} of the job is in both groups", member);
  }
}

// The leaders' part: returns the shared context, and fills `remote`.
ContextId exchange_groups(const Communicator& own, const Communicator& other_leader,
                          std::vector<Rank>& remote) {
  check_disjoint(own, *other_leader.members());
  Team leaders(*process.workspace, other_leader);
  const auto swap = [&](const Payload& told, const Payload& heard) {
    run(leaders,
        {.kind = Collective::other, .send = told, .recv = heard, .procedure = swap_with_leader});
  };
  const GroupSummary ours{fresh_context(), own.size()};
  GroupSummary theirs;
  swap({&ours, sizeof ours}, {&theirs, sizeof theirs});
  remote.resize(theirs.members);
  swap(bytes_of(*own.members()), bytes_of(remote));

  check_disjoint(own, remote);
  return derive_context(std::min(ours.context, theirs.context),
                        std::max(ours.context, theirs.context));
}

// Only the leader calls `find_leader`. If it refuses the leader's arguments, the whole group fails.
template <class FindLeader>
Ref<Comm> connect_groups(Comm& local, int leader, FindLeader find_leader) {
  to_member(leader, local.peers.size(), "the local leader");
  const auto share = [&](const Payload& data) {
    run(local.team, {.kind = Collective::bcast, .root = leader, .recv = data});
  };
  GroupSummary summary;
  std::vector<Rank> remote;
  std::exception_ptr failure;
  if (local.peers.rank() == leader) {
    try {
      summary.context = exchange_groups(local.peers, find_leader(), remote);
      summary.members = static_cast<Rank>(remote.size());
    } catch (const Error& error) {
      const auto* rejection = dynamic_cast<const Rejection*>(&error);
      summary.error = rejection != nullptr ? rejection->code() : Rejection(error).code();
      failure = std::current_exception();
    }
  }
  share({&summary, sizeof summary});
  if (failure) std::rethrow_exception(failure);
  if (summary.error != MPI_SUCCESS)
    reject(summary.error, "the call failed at the leader, rank {}", leader);
  remote.resize(summary.members);
  share(bytes_of(remote));
  return make_child(local, local.peers.view(summary.context), to_members(std::move(remote)));
}

// The leaders talk under a context of their own, so the program's messages cannot get in the way.
Ref<Comm> connect_through(Comm& local, int leader, MPI_Comm peer_comm, int remote_leader, int tag) {
  return connect_groups(local, leader, [&] {
    const Communicator& peers = to_comm(peer_comm).peers;
    if (tag < 0) reject(MPI_ERR_TAG, "the tag {} is negative", tag);
    const Rank peer = peers.job_rank(to_member(remote_leader, peers.size(), "the remote leader"));
    return communicator_with_leader(peer, derive_context(peers.context(), kLeadersSalt + tag));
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
