#include "collectives/algorithms/combining.hpp"

namespace minimpi {
namespace {

Call reduce_phase(const Context& ctx, const Call& call) {
  return {.kind = Collective::reduce,
          .in_place = call.in_place && ctx.rank() == 0,
          .send = call.input(),
          .recv = call.recv,
          .reducer = call.reducer};
}

Task allreduce_linear(Context& ctx, const Call& call) {
  const Call phase = reduce_phase(ctx, call);
  co_await reduce_linear(ctx, phase);
  co_await bcast_linear(ctx, phase);
}

// The selected reduce, then the selected broadcast.
Task allreduce_nonoverlapping(Context& ctx, const Call& call) {
  const Call reduce = reduce_phase(ctx, call);
  co_await delegate(ctx, reduce);
  const Call bcast{.kind = Collective::bcast, .recv = call.recv};
  co_await delegate(ctx, bcast);
}

// Neighbours on a hypercube swap whole vectors, and both combine them in the same order.
Task allreduce_recursive_doubling(Context& ctx, const Call& call) {
  const Reducer& reducer = *call.reducer;
  const FoldedHypercube cube(ctx.rank(), ctx.size());
  if (cube.is_idle()) {
    co_await ctx.send(call.input(), cube.pair_partner());
    co_await ctx.recv(call.recv, cube.pair_partner());
    co_return;
  }
  if (ctx.size() == 1) ctx.copy(call.input(), call.recv);
  if (cube.paired())
    co_await CombiningRecv(ctx, reducer, call.recv, call.input(), cube.pair_partner());
  bool in_recv = call.in_place || cube.paired();
  for (Rank distance = 1; distance < cube.corners(); distance *= 2, in_recv = true) {
    const Rank partner = cube.across(distance);
    const Payload held = in_recv ? call.recv : call.send;
    Transfer sent = ctx.send(held, partner);
    if (sent.await_ready() || !in_recv) {
      co_await CombiningRecv(ctx, reducer, call.recv, held, partner);
      co_await sent;
    } else {  // The result may not overwrite what is still being sent.
      const Scratch theirs(ctx, held.size());
      co_await ctx.recv(theirs, partner);
      co_await sent;
      combine(ctx, reducer, call.recv, held, theirs, side_of(ctx, partner));
    }
  }
  if (cube.paired()) co_await ctx.send(call.recv, cube.pair_partner());
}

// Each block goes round the ring once to be summed, ending at its own rank, and once more to be
// shared. A phase does that for P segments.
Task allreduce_in_phases(Context& ctx, const Call& call, std::size_t segment_size) {
  const Reducer& reducer = *call.reducer;
  const Rank rank = ctx.rank();
  const Rank size = ctx.size();
  if (size == 1) ctx.copy(call.input(), call.recv);
  const std::size_t bytes = call.recv.size();
  const Segments phases(bytes, std::min(segment_size, bytes) * static_cast<std::size_t>(size),
                        reducer.unit());
  for (std::size_t phase = 0; phase < phases.count(); ++phase) {
    const Partition parts(phases.size(phase), size, reducer.unit());
    const Blocks own(phases.of(call.input(), phase), parts);
    const Blocks sums(phases.of(call.recv, phase), parts);
    for (Rank step = 1; step < size; ++step) {
      const Rank out = wrap(rank - step, size);
      const Rank in = wrap(out - 1, size);
      Transfer sent = ctx.send(step == 1 ? own[out] : sums[out], wrap(rank + 1, size));
      co_await CombiningRecv(ctx, reducer, sums[in], own[in], wrap(rank - 1, size));
      co_await sent;
    }
    co_await allgather_ring(ctx, sums);
  }
}

Task allreduce_ring(Context& ctx, const Call& call) { return allreduce_in_phases(ctx, call, 0); }

Task allreduce_segmented_ring(Context& ctx, const Call& call) {
  return allreduce_in_phases(ctx, call, ctx.tuning().segment_size);
}

// Rabenseifner (2004): a reduce-scatter by halving, then its steps in reverse share the pieces.
Task allreduce_rabenseifner(Context& ctx, const Call& call) {
  const Reducer& reducer = *call.reducer;
  const FoldedHypercube cube(ctx.rank(), ctx.size());
  const Segments phases(call.recv.size(), ctx.tuning().segment_size, reducer.unit());
  for (std::size_t phase = 0; phase < phases.count(); ++phase) {
    const Payload result = phases.of(call.recv, phase);
    const Pieces pieces(Partition(result.size(), cube.corners(), reducer.unit()), cube);
    co_await reduce_by_halving(ctx, reducer, phases.of(call.input(), phase), result, pieces,
                               Halving::nearest_first);
    if (cube.is_idle()) {
      co_await ctx.recv(result, cube.pair_partner());
      continue;
    }
    const Rank own = pieces.mirror(cube.corner());
    for (Rank held = 1; held < cube.corners(); held *= 2) {
      const Rank partner = cube.across(cube.corners() / (2 * held));
      co_await ctx.exchange(pieces.of(result, own & -held, held), partner,
                            pieces.of(result, (own ^ held) & -held, held), partner);
    }
    if (cube.paired()) co_await ctx.send(result, cube.pair_partner());
  }
}

// Everyone gets every vector, and does all the combining.
Task allreduce_allgather_reduce(Context& ctx, const Call& call) {
  const Scratch all(ctx, call.recv.size() * static_cast<std::size_t>(ctx.size()));
  const Blocks operands(all, Partition(all.size(), ctx.size()));
  ctx.copy(call.input(), operands[ctx.rank()]);
  co_await allgather_bruck(ctx, operands, 2);
  combine_pairwise(ctx, *call.reducer, operands, call.recv);
}

// The share of a vector that `rank` is responsible for after halving among `span` ranks.
Payload share_after_halving(Payload whole, std::size_t unit, Rank rank, Rank span) {
  for (Rank bit = 1; bit < span; bit *= 2) {
    whole = Partition(whole.size(), 2, unit).of(whole, (rank & bit) != 0 ? 1 : 0);
  }
  return whole;
}

// Rabenseifner's binary blocks, which follow the repeatable order for any number of ranks. Where
// two adjacent groups of `span` ranks are both whole, partners halve. Where the upper is short,
// the ranks that hold its sums hand them to the lower group, and wait for the result. This does
// the levels from `span` up, and then undoes them.
Task allreduce_binary_blocks_from(Context& ctx, const Call& call, Payload held, Rank span) {
  const Reducer& reducer = *call.reducer;
  const Rank rank = ctx.rank();
  const Rank lower = rank & -(2 * span);
  const Rank upper = lower + span;
  if (span >= ctx.size()) co_return;
  if (upper >= ctx.size()) {
    co_await allreduce_binary_blocks_from(ctx, call, held, 2 * span);
    co_return;
  }
  const auto holders =
      static_cast<Rank>(std::bit_floor(static_cast<unsigned>(std::min(span, ctx.size() - upper))));
  const auto share = [&](const Payload& whole, Rank of, Rank among) {
    return share_after_halving(whole, reducer.unit(), of, among);
  };
  Batch transfers(ctx);
  if (holders == span) {
    const Rank partner = rank ^ span;
    const Payload ours = share(call.recv, rank, 2 * span);
    transfers.send(share(held, partner, 2 * span), partner);
    co_await CombiningRecv(ctx, reducer, ours, share(held, rank, 2 * span), partner);
    co_await transfers;
    co_await allreduce_binary_blocks_from(ctx, call, call.recv, 2 * span);
    transfers.send(ours, partner);
    transfers.recv(share(call.recv, partner, 2 * span), partner);
  } else if (rank < upper) {
    const Rank holder = upper + rank % holders;
    const Payload ours = share(call.recv, rank, span);
    co_await CombiningRecv(ctx, reducer, ours, ours, holder);
    co_await allreduce_binary_blocks_from(ctx, call, call.recv, 2 * span);
    transfers.send(ours, holder);
  } else {
    const Rank first = lower + rank % holders;
    for (Rank peer = first; peer < upper; peer += holders) {
      transfers.send(share(held, peer, span), peer);
    }
    co_await transfers;
    for (Rank peer = first; peer < upper; peer += holders) {
      transfers.recv(share(call.recv, peer, span), peer);
    }
  }
  co_await transfers;
}

Task allreduce_binary_blocks(Context& ctx, const Call& call) {
  if (ctx.size() == 1) ctx.copy(call.input(), call.recv);
  return allreduce_binary_blocks_from(ctx, call, call.input(), 1);
}

constexpr Algorithm kAllreduceAlgorithms[] = {
    {Collective::allreduce, 1, "basic_linear", allreduce_linear, "2(P-1) messages in 2(P-1) rounds",
     kNoNeeds, repeatable_for_two},
    {Collective::allreduce, 2, "nonoverlapping", allreduce_nonoverlapping,
     "2(P-1) messages; or as many as the selected reduce and bcast send", kNoNeeds,
     repeatable_by_delegation},
    {Collective::allreduce, 3, "recursive_doubling", allreduce_recursive_doubling,
     "P log P messages in log P rounds", kNoNeeds, repeatable_if_folding_is},
    {Collective::allreduce, 4, "ring", allreduce_ring,
     "2P(P-1) messages in 2(P-1) rounds; a rank sends at most 2m", kCommutative,
     repeatable_for_two},
    segmented({Collective::allreduce, 5, "segmented_ring", allreduce_segmented_ring,
               "2P(P-1) messages in 2(P-1) rounds; segmented, a rank sends at most 2m",
               kCommutative, repeatable_for_two}),
    segmented({Collective::allreduce, 6, "rabenseifner", allreduce_rabenseifner,
               "2P log P messages in 2 log P rounds; segmented, a rank sends at most 2m", kNoNeeds,
               repeatable_if_folding_is}),
    {Collective::allreduce, 7, "allgather_reduce", allreduce_allgather_reduce,
     "P log P messages in log P rounds; needs room for P vectors", kNoNeeds, flat_order},
    {Collective::allreduce, 101, "binary_blocks", allreduce_binary_blocks,
     "2P log P messages in 2 log P rounds; a rank sends at most 2m", kNoNeeds, flat_order},
};

}  // namespace

std::span<const Algorithm> allreduce_algorithms() { return kAllreduceAlgorithms; }

}  // namespace minimpi
