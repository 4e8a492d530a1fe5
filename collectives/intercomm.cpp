// Collectives between two groups. Data crosses in direct messages or through each group's rank 0,
// its leader, and the ordinary collectives do the work within a group.

#include "collectives/intercomm.hpp"

#include "collectives/context.hpp"
#include "collectives/shapes/blocks.hpp"

namespace minimpi {
namespace {

// Communicators that are made from this one count up from 0, and a Team takes the highest number.
constexpr std::uint64_t kLocalSideSalt = std::uint64_t{1} << 63;

// The group whose rank 0 has the lower process id comes first.
bool comes_first(const Communicator& own, const Members& remote) {
  return own.engine().process_id(own.job_rank(0)) < own.engine().process_id(remote->front());
}

// Turns a group's own ranks into those of the Context, which spans both groups.
class TwoGroups {
 public:
  TwoGroups(Context& ctx, const Call& call)
      : sides_(*static_cast<Sides*>(const_cast<void*>(call.extra))), ctx_(ctx) {}

  const Communicator& local() const { return sides_.local.comm(); }
  bool leads() const { return local().rank() == 0; }
  Rank remote_size() const { return ctx_.size() - local().size(); }
  Rank remote(Rank rank) const { return sides_.remote_start + rank; }

  // A collective of the local group, rooted at its leader.
  Task locally(const Call& call) const { return delegate(ctx_, sides_.local, call); }

 private:
  Sides& sides_;
  Context& ctx_;
};

Task take_no_part(Context&, const Call&) { return {}; }

// The rooted collectives, at the root and in the other group.

Task send_to_leader(Context& ctx, const Call& call) {
  co_await ctx.send(call.recv, TwoGroups(ctx, call).remote(0));
}

Task bcast_from_remote(Context& ctx, const Call& call) {
  const TwoGroups groups(ctx, call);
  if (groups.leads()) co_await ctx.recv(call.recv, groups.remote(call.root));
  const Task spread = groups.locally({.kind = Collective::bcast, .recv = call.recv});
  co_await spread;
}

Task receive_from_leader(Context& ctx, const Call& call) {
  co_await ctx.recv(call.recv, TwoGroups(ctx, call).remote(0));
}

Task reduce_locally(const TwoGroups& groups, const Call& call, const Payload& total) {
  return groups.locally(
      {.kind = Collective::reduce, .send = call.send, .recv = total, .reducer = call.reducer});
}

Task reduce_to_remote(Context& ctx, const Call& call) {
  const TwoGroups groups(ctx, call);
  const Scratch total(ctx, groups.leads() ? call.send.size() : 0);
  const Task reduction = reduce_locally(groups, call, total);
  co_await reduction;
  if (groups.leads()) co_await ctx.send(total, groups.remote(call.root));
}

Task receive_from_each(Context& ctx, const Call& call) {
  const TwoGroups groups(ctx, call);
  const Blocks blocks(call.recv_blocks, call.recv, groups.remote_size());
  Batch batch(ctx);
  for (Rank rank = 0; rank < groups.remote_size(); ++rank)
    batch.recv(blocks[rank], groups.remote(rank));
  co_await batch;
}

Task send_to_root(Context& ctx, const Call& call) {
  co_await ctx.send(call.send, TwoGroups(ctx, call).remote(call.root));
}

Task send_to_each(Context& ctx, const Call& call) {
  const TwoGroups groups(ctx, call);
  const Blocks blocks(call.send_blocks, call.send, groups.remote_size());
  Batch batch(ctx);
  for (Rank rank = 0; rank < groups.remote_size(); ++rank)
    batch.send(blocks[rank], groups.remote(rank));
  co_await batch;
}

Task receive_from_root(Context& ctx, const Call& call) {
  co_await ctx.recv(call.recv, TwoGroups(ctx, call).remote(call.root));
}

// Those in which both groups do the same.

Task alltoall_across(Context& ctx, const Call& call) {
  const Task receiving = receive_from_each(ctx, call);
  const Task sending = send_to_each(ctx, call);
  co_await receiving;
  co_await sending;
}

// Each leader gathers the other group's blocks, and broadcasts them packed.
Task allgather_across(Context& ctx, const Call& call) {
  const TwoGroups groups(ctx, call);
  Transfer contribution = ctx.send(call.send, groups.remote(0));
  const Task gathering = groups.leads() ? receive_from_each(ctx, call) : Task();
  co_await gathering;

  std::size_t scattered_bytes = 0;
  for (const Payload& block : call.recv_blocks) scattered_bytes += block.size();
  const Scratch packed(ctx, scattered_bytes);
  const auto copy_blocks = [&](bool packing) {
    std::size_t offset = 0;
    for (const Payload& block : call.recv_blocks) {
      const Payload part = packed.slice(offset, block.size());
      ctx.copy(packing ? block : part, packing ? part : block);
      offset += block.size();
    }
  };
  if (groups.leads()) copy_blocks(true);
  const Payload all = call.recv_blocks.empty() ? call.recv : packed.slice(0, packed.size());
  const Task spread = groups.locally({.kind = Collective::bcast, .recv = all});
  co_await spread;
  if (!groups.leads()) copy_blocks(false);
  co_await contribution;
}

// Leaves the other group's reduction in the leader's `result`.
Task swap_totals(Context& ctx, const Call& call, const Payload& result) {
  const TwoGroups groups(ctx, call);
  const Scratch total(ctx, groups.leads() ? call.send.size() : 0);
  const Task reduction = reduce_locally(groups, call, total);
  co_await reduction;
  if (!groups.leads()) co_return;
  Exchange swap = ctx.exchange(total, groups.remote(0), result, groups.remote(0));
  co_await swap;
}

Task allreduce_across(Context& ctx, const Call& call) {
  const Task swap = swap_totals(ctx, call, call.recv);
  co_await swap;
  const Task spread = TwoGroups(ctx, call).locally({.kind = Collective::bcast, .recv = call.recv});
  co_await spread;
}

Task reduce_scatter_across(Context& ctx, const Call& call) {
  const TwoGroups groups(ctx, call);
  const Scratch total(ctx, groups.leads() ? call.send.size() : 0);
  const Task swap = swap_totals(ctx, call, total);
  co_await swap;
  std::vector<Payload> parts;
  for (std::size_t end = 1; groups.leads() && end < call.bounds.size(); ++end) {
    parts.push_back(total.slice(call.bounds[end - 1], call.bounds[end] - call.bounds[end - 1]));
  }
  const Collective kind = call.bounds.empty() ? Collective::scatter : Collective::scatterv;
  const Task spread =
      groups.locally({.kind = kind, .send = total, .recv = call.recv, .send_blocks = parts});
  co_await spread;
}

Procedure procedure_across(const Call& call) {
  const auto rooted = [&](Procedure at_root, Procedure in_other_group) {
    if (call.root == kAnotherRankIsRoot) return &take_no_part;
    return call.root == kThisRankIsRoot ? at_root : in_other_group;
  };
  switch (call.kind) {
    case Collective::bcast:
      return rooted(send_to_leader, bcast_from_remote);
    case Collective::reduce:
      return rooted(receive_from_leader, reduce_to_remote);
    case Collective::gather:
    case Collective::gatherv:
      return rooted(receive_from_each, send_to_root);
    case Collective::scatter:
    case Collective::scatterv:
      return rooted(send_to_each, receive_from_root);
    case Collective::alltoall:
    case Collective::alltoallv:
    case Collective::alltoallw:
      return alltoall_across;
    case Collective::allgather:
    case Collective::allgatherv:
      return allgather_across;
    case Collective::allreduce:
      return allreduce_across;
    case Collective::reduce_scatter:
    case Collective::reduce_scatter_block:
      return reduce_scatter_across;
    default:  // a barrier, which is the ordinary one over both groups
      return nullptr;
  }
}

}  // namespace

Communicator both_groups(const Communicator& own, const Members& remote) {
  const bool first = comes_first(own, remote);
  std::vector<Rank> all = *own.members();
  all.insert(first ? all.end() : all.begin(), remote->begin(), remote->end());
  const Rank rank = own.rank() + static_cast<Rank>(first ? 0 : remote->size());
  return {own.engine(), own.engine().make_members(std::move(all)), rank, own.context()};
}

Sides::Sides(Workspace& workspace, const Communicator& own, const Members& remote)
    : local_start(comes_first(own, remote) ? 0 : static_cast<Rank>(remote->size())),
      remote_start(local_start == 0 ? own.size() : 0),
      local(workspace, own.view(derive_context(own.context(), kLocalSideSalt + local_start))) {}

void route_between(Sides& sides, Call& call) {
  call.procedure = procedure_across(call);
  call.extra = &sides;
}

}  // namespace minimpi
