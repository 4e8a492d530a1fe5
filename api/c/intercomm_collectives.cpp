// Collectives between two groups. Data crosses in direct messages or through each group's rank 0,
// its leader, and the ordinary collectives do the work within a group.

#include "api/c/collective.hpp"
#include "collectives/context.hpp"
#include "collectives/shapes/blocks.hpp"

namespace minimpi::c {
namespace {

using Arguments = minimpi::Call;

// The view from one rank, whose Context spans both groups.
class Crossing {
 public:
  Crossing(Context& ctx, const Arguments& call)
      : sides_(*static_cast<const Comm*>(call.extra)->sides), ctx_(ctx) {}

  const Communicator& local() const { return sides_.local.comm(); }
  bool leads() const { return local().rank() == 0; }
  Rank remote_size() const { return ctx_.size() - local().size(); }
  Rank remote(Rank rank) const { return sides_.remote_start + rank; }

  // A collective of the local group, rooted at its leader.
  Task locally(const Arguments& call) const { return delegate(ctx_, sides_.local, call); }

 private:
  Sides& sides_;
  Context& ctx_;
};

Task stand_by(Context&, const Arguments&) { return {}; }

// The rooted collectives, at the root and in the other group.

Task send_to_leader(Context& ctx, const Arguments& call) {
  co_await ctx.send(call.recv, Crossing(ctx, call).remote(0));
}

Task bcast_from_remote(Context& ctx, const Arguments& call) {
  const Crossing crossing(ctx, call);
  if (crossing.leads()) co_await ctx.recv(call.recv, crossing.remote(call.root));
  const Task spread = crossing.locally({.kind = Collective::bcast, .recv = call.recv});
  co_await spread;
}

Task receive_from_leader(Context& ctx, const Arguments& call) {
  co_await ctx.recv(call.recv, Crossing(ctx, call).remote(0));
}

Task reduce_locally(const Crossing& crossing, const Arguments& call, const Payload& total) {
  return crossing.locally(
      {.kind = Collective::reduce, .send = call.send, .recv = total, .reducer = call.reducer});
}

Task reduce_to_remote(Context& ctx, const Arguments& call) {
  const Crossing crossing(ctx, call);
  const Scratch total(ctx, crossing.leads() ? call.send.size() : 0);
  const Task reduction = reduce_locally(crossing, call, total);
  co_await reduction;
  if (crossing.leads()) co_await ctx.send(total, crossing.remote(call.root));
}

Task receive_from_each(Context& ctx, const Arguments& call) {
  const Crossing crossing(ctx, call);
  const Blocks blocks(call.recv_blocks, call.recv, crossing.remote_size());
  Batch batch(ctx);
  for (Rank rank = 0; rank < crossing.remote_size(); ++rank)
    batch.recv(blocks[rank], crossing.remote(rank));
  co_await batch;
}

Task send_to_root(Context& ctx, const Arguments& call) {
  co_await ctx.send(call.send, Crossing(ctx, call).remote(call.root));
}

Task send_to_each(Context& ctx, const Arguments& call) {
  const Crossing crossing(ctx, call);
  const Blocks blocks(call.send_blocks, call.send, crossing.remote_size());
  Batch batch(ctx);
  for (Rank rank = 0; rank < crossing.remote_size(); ++rank)
    batch.send(blocks[rank], crossing.remote(rank));
  co_await batch;
}

Task receive_from_root(Context& ctx, const Arguments& call) {
  co_await ctx.recv(call.recv, Crossing(ctx, call).remote(call.root));
}

// Those in which both groups do the same.

Task alltoall_across(Context& ctx, const Arguments& call) {
  const Task receiving = receive_from_each(ctx, call);
  const Task sending = send_to_each(ctx, call);
  co_await receiving;
  co_await sending;
}

// Each leader gathers the other group's blocks, and broadcasts them packed.
Task allgather_across(Context& ctx, const Arguments& call) {
  const Crossing crossing(ctx, call);
  Transfer contribution = ctx.send(call.send, crossing.remote(0));
  const Task gathering = crossing.leads() ? receive_from_each(ctx, call) : Task();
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
  if (crossing.leads()) copy_blocks(true);
  const Payload all = call.recv_blocks.empty() ? call.recv : packed.slice(0, packed.size());
  const Task spread = crossing.locally({.kind = Collective::bcast, .recv = all});
  co_await spread;
  if (!crossing.leads()) copy_blocks(false);
  co_await contribution;
}

// Leaves the other group's reduction in the leader's `result`.
Task swap_totals(Context& ctx, const Arguments& call, const Payload& result) {
  const Crossing crossing(ctx, call);
  const Scratch total(ctx, crossing.leads() ? call.send.size() : 0);
  const Task reduction = reduce_locally(crossing, call, total);
  co_await reduction;
  if (!crossing.leads()) co_return;
  Exchange swap = ctx.exchange(total, crossing.remote(0), result, crossing.remote(0));
  co_await swap;
}

Task allreduce_across(Context& ctx, const Arguments& call) {
  const Task swap = swap_totals(ctx, call, call.recv);
  co_await swap;
  const Task spread = Crossing(ctx, call).locally({.kind = Collective::bcast, .recv = call.recv});
  co_await spread;
}

Task reduce_scatter_across(Context& ctx, const Arguments& call) {
  const Crossing crossing(ctx, call);
  const Scratch total(ctx, crossing.leads() ? call.send.size() : 0);
  const Task swap = swap_totals(ctx, call, total);
  co_await swap;
  std::vector<Payload> parts;
  for (std::size_t end = 1; crossing.leads() && end < call.bounds.size(); ++end) {
    parts.push_back(total.slice(call.bounds[end - 1], call.bounds[end] - call.bounds[end - 1]));
  }
  const Collective kind = call.bounds.empty() ? Collective::scatter : Collective::scatterv;
  const Task spread =
      crossing.locally({.kind = kind, .send = total, .recv = call.recv, .send_blocks = parts});
  co_await spread;
}

Procedure procedure_across(const Arguments& call) {
  const auto rooted = [&](Procedure at_root, Procedure in_other_group) {
    if (call.root == MPI_PROC_NULL) return &stand_by;
    return call.root == MPI_ROOT ? at_root : in_other_group;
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

void serve_intercomm(Description& it) {
  it.call.procedure = procedure_across(it.call);
  it.call.extra = &it.comm;
}

}  // namespace minimpi::c
