// Making and merging intercommunicators.

#include <algorithm>

#include "api/c/comm_create.hpp"
#include "api/c/entry.hpp"
#include "collectives/execution.hpp"
#include "runtime/runtime.hpp"
#include "topo/split.hpp"

namespace minimpi::c {
namespace {

constexpr std::uint64_t kLeadersSalt = std::uint64_t{1} << 61;

// The line between two leaders. Each is rank 0 at its own end, and finds the other as rank 0.
Communicator link_to(Rank job_rank, ContextId place) {
  const Rank own = process.runtime->world().rank();
  const ContextId context =
      derive_context(derive_context(place, std::min(own, job_rank)), std::max(own, job_rank));
  return {*process.engine, to_members({job_rank}), 0, context};
}

// What a leader tells the other leader, and then its own group. The members follow.
struct Greeting {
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
ContextId meet_leader(const Communicator& own, const Communicator& link,
                      std::vector<Rank>& remote) {
  check_disjoint(own, *link.members());
  Team leaders(*process.workspace, link);
  const auto swap = [&](const Payload& told, const Payload& heard) {
    run(leaders,
        {.kind = Collective::other, .send = told, .recv = heard, .procedure = swap_with_leader});
  };
  const Greeting ours{fresh_context(), own.size()};
  Greeting theirs;
  swap({&ours, sizeof ours}, {&theirs, sizeof theirs});
  remote.resize(theirs.members);
  swap(bytes_of(*own.members()), bytes_of(remote));

  check_disjoint(own, remote);
  return derive_context(std::min(ours.context, theirs.context),
                        std::max(ours.context, theirs.context));
}

// Only the leader calls `find_link`. If it refuses the leader's arguments, the whole group fails.
template <class FindLink>
Ref<Comm> connect_groups(Comm& local, int leader, FindLink find_link) {
  to_member(leader, local.peers.size(), "the local leader");
  const auto share = [&](const Payload& data) {
    run(local.team, {.kind = Collective::bcast, .root = leader, .recv = data});
  };
  Greeting news;
  std::vector<Rank> remote;
  std::exception_ptr failure;
  if (local.peers.rank() == leader) {
    try {
      news.context = meet_leader(local.peers, find_link(), remote);
      news.members = static_cast<Rank>(remote.size());
    } catch (const Error& error) {
      const auto* rejection = dynamic_cast<const Rejection*>(&error);
      news.error = rejection != nullptr ? rejection->code() : Rejection(error).code();
      failure = std::current_exception();
    }
  }
  share({&news, sizeof news});
  if (failure) std::rethrow_exception(failure);
  if (news.error != MPI_SUCCESS)
    reject(news.error, "the call failed at the leader, rank {}", leader);
  remote.resize(news.members);
  share(bytes_of(remote));
  return make_child(local, local.peers.view(news.context), to_members(std::move(remote)));
}

// The leaders talk under a context of their own, so the program's messages cannot get in the way.
Ref<Comm> connect_through(Comm& local, int leader, MPI_Comm peer_comm, int remote_leader, int tag) {
  return connect_groups(local, leader, [&] {
    const Communicator& peers = to_comm(peer_comm).peers;
    if (tag < 0) reject(MPI_ERR_TAG, "the tag {} is negative", tag);
    const Rank peer = peers.job_rank(to_member(remote_leader, peers.size(), "the remote leader"));
    return link_to(peer, derive_context(peers.context(), kLeadersSalt + tag));
  });
}

Ref<Comm> connect_by_name(const Group& own, int leader, MPI_Group other, int remote_leader,
                          std::string_view name, const Info& hints, const Errhandler& errhandler) {
  if (own.ranks().empty() || other == MPI_GROUP_EMPTY) return {};
  Comm local(convene(own, meeting_context(name)));
  local.errhandler = errhandler;
  local.session = own.session;
  Ref<Comm> comm = connect_groups(local, leader, [&] {
    const Group remote = to_group(other);
    const Rank peer =
        remote.ranks()[to_member(remote_leader, remote.ranks().size(), "the remote leader")];
    return link_to(peer, derive_context(meeting_context(name), kLeadersSalt));
  });
  apply_hints(*comm, hints);
  return comm;
}

// It is a split of both groups into one, by whether each wants to be high.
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
