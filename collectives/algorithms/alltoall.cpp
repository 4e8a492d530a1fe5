#include "collectives/algorithms/algorithms.hpp"

namespace minimpi {
namespace {

// In step s, ranks whose numbers add up to s swap, through a copy of one block.
Task alltoall_in_place(Context& ctx, const Call& call) {
  const Blocks blocks = blocks_to_receive(ctx, call);
  for (Rank step = 0; step < ctx.size(); ++step) {
    const Rank partner = wrap(step - ctx.rank(), ctx.size());
    if (partner == ctx.rank() || !blocks.travels(partner, call.exact_blocks)) continue;
    const Scratch outgoing(ctx, blocks[partner].size());
    ctx.copy(blocks[partner], outgoing);
    co_await ctx.exchange(outgoing, partner, blocks[partner], partner);
  }
}

// Step s sends to rank + s and receives from rank - s, so that no rank is everyone's first. The
// next is posted whenever no more than `backlog` transfers are unfinished.
Task alltoall_in_steps(Context& ctx, const Call& call, int backlog) {
  const Blocks out = blocks_to_send(ctx, call);
  const Blocks in = blocks_to_receive(ctx, call);
  Batch transfers(ctx);
  for (Rank step = 1; step < ctx.size(); ++step) {
    co_await transfers.at_most(backlog);
    const Rank to = wrap(ctx.rank() + step, ctx.size());
    const Rank from = wrap(ctx.rank() - step, ctx.size());
    if (out.travels(to, call.exact_blocks)) transfers.send(out[to], to);
    if (in.travels(from, call.exact_blocks)) transfers.recv(in[from], from);
  }
  co_await copy_meanwhile(ctx, out[ctx.rank()], in[ctx.rank()]);
  co_await transfers;
}

Task alltoall_linear(Context& ctx, const Call& call) {
  return call.in_place ? alltoall_in_place(ctx, call) : alltoall_in_steps(ctx, call, INT32_MAX);
}

Task alltoall_pairwise(Context& ctx, const Call& call) {
  return call.in_place ? alltoall_in_place(ctx, call) : alltoall_in_steps(ctx, call, 0);
}

Task alltoall_linear_sync(Context& ctx, const Call& call) {
  if (call.in_place) return alltoall_in_place(ctx, call);
  return alltoall_in_steps(ctx, call, 2 * std::min(room_for_one_more(ctx), ctx.size()));
}

// A block that has to go d ranks to the right makes one hop for each bit of d, with all the others
// that have that bit. On its way it rests in the slot for rank - d, which is right at the end.
Task alltoall_bruck(Context& ctx, const Call& call) {
  const Rank rank = ctx.rank();
  const Rank size = ctx.size();
  const Blocks in = blocks_to_receive(ctx, call);
  const Scratch original(ctx, call.in_place ? call.recv.size() : 0);
  if (call.in_place) ctx.copy(call.recv, original);
  const Blocks out = call.in_place ? Blocks(original, Partition(original.size(), size))
                                   : blocks_to_send(ctx, call);
  const std::size_t block = in[0].size();
  const Scratch leaving(ctx, block * static_cast<std::size_t>(size / 2));
  const Scratch arriving(ctx, leaving.size());

  ctx.copy(out[rank], in[rank]);
  for (Rank hop = 1; hop < size; hop *= 2) {
    std::size_t bytes = 0;
    for (Rank d = hop; d < size; d = (d + 1) | hop, bytes += block) {
      const bool first_hop = (d & (hop - 1)) == 0;
      ctx.copy(first_hop ? out[wrap(rank + d, size)] : in[wrap(rank - d, size)],
               leaving.slice(bytes, block));
    }
    co_await ctx.exchange(leaving.slice(0, bytes), wrap(rank + hop, size), arriving.slice(0, bytes),
                          wrap(rank - hop, size));
    bytes = 0;
    for (Rank d = hop; d < size; d = (d + 1) | hop, bytes += block) {
      ctx.copy(arriving.slice(bytes, block), in[wrap(rank - d, size)]);
    }
  }
}

constexpr std::string_view kAllAtOnce = "P(P-1) messages in P-1 rounds; all posted at once";
constexpr std::string_view kStepByStep = "P(P-1) messages in P-1 rounds";
constexpr std::string_view kWindowed = "P(P-1) messages in P-1 rounds; `max_requests` at a time";

constexpr Algorithm kAlltoallAlgorithms[] = {
    {Collective::alltoall, 1, "linear", alltoall_linear, kAllAtOnce},
    {Collective::alltoall, 2, "pairwise", alltoall_pairwise, kStepByStep},
    {Collective::alltoall, 3, "modified_bruck", alltoall_bruck,
     "P log P messages in log P rounds; each carries half the blocks"},
    {Collective::alltoall, 4, "linear_sync", alltoall_linear_sync, kWindowed},
    {Collective::alltoall, 5, "two_proc", alltoall_pairwise, "2 messages in 1 round", kTwoRanks},

    {Collective::alltoallv, 1, "basic_linear", alltoall_linear, kAllAtOnce},
    {Collective::alltoallv, 2, "pairwise", alltoall_pairwise, kStepByStep},
    {Collective::alltoallv, 101, "linear_sync", alltoall_linear_sync, kWindowed},

    {Collective::alltoallw, 1, "basic_linear", alltoall_linear, kAllAtOnce},
    {Collective::alltoallw, 2, "pairwise", alltoall_pairwise, kStepByStep},
    {Collective::alltoallw, 101, "linear_sync", alltoall_linear_sync, kWindowed},
};

}  // namespace

std::span<const Algorithm> alltoall_algorithms() { return kAlltoallAlgorithms; }

}  // namespace minimpi
