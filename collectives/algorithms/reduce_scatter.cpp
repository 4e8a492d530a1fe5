#include "collectives/algorithms/combining.hpp"

namespace minimpi {
namespace {

Partition result_blocks(const Context& ctx, const Call& call) {
  return call.bounds.empty() ? Partition(call.input().size(), ctx.size()) : Partition(call.bounds);
}

// In place, the result replaces the start of the input.
Payload own_result(const Context& ctx, const Call& call, const Partition& parts) {
  return call.recv.slice(0, parts.size(ctx.rank()));
}

// The selected reduce to rank 0, which then sends out the blocks.
Task reduce_scatter_nonoverlapping(Context& ctx, const Call& call) {
  const Partition parts = result_blocks(ctx, call);
  const Scratch sum(ctx, ctx.rank() == 0 ? call.input().size() : 0);
  const Call reduce{
      .kind = Collective::reduce, .send = call.input(), .recv = sum, .reducer = call.reducer};
  co_await delegate(ctx, reduce);
  Batch transfers(ctx);
  if (ctx.rank() == 0) {
    for (Rank peer = 1; peer < ctx.size(); ++peer) transfers.send(parts.of(sum, peer), peer);
    ctx.copy(parts.of(sum, 0), own_result(ctx, call, parts));
  } else {
    transfers.recv(own_result(ctx, call, parts), 0);
  }
  co_await transfers;
}

// Each block goes round the ring, gathering operands, and ends at its own rank.
Task reduce_scatter_ring(Context& ctx, const Call& call) {
  const Rank rank = ctx.rank();
  const Rank size = ctx.size();
  const Partition parts = result_blocks(ctx, call);
  const Blocks own(call.input(), parts);
  const Payload result = own_result(ctx, call, parts);
  const std::size_t largest = parts.largest();
  const Scratch sums(ctx, size > 2 || call.in_place ? 2 * largest : 0);

  Payload held = own[wrap(rank - 1, size)];
  for (Rank step = 1; step < size; ++step) {
    const Payload operand = own[wrap(rank - step - 1, size)];
    const Payload sum = step + 1 == size && !call.in_place
                            ? result
                            : sums.slice(step % 2 == 0 ? largest : 0, operand.size());
    Transfer sent = ctx.send(held, wrap(rank + 1, size));
    co_await CombiningRecv(ctx, *call.reducer, sum, operand, wrap(rank - 1, size));
    co_await sent;
    held = sum;
  }
  if (call.in_place || size == 1) ctx.copy(held, result);
}

// A corner has its blocks of the result in `work`, and sends its pair's other rank its own.
Task unfold_blocks(Context& ctx, const Call& call, const FoldedHypercube& cube, Payload work) {
  const Partition parts = result_blocks(ctx, call);
  if (cube.is_idle()) {
    co_await ctx.recv(own_result(ctx, call, parts), cube.pair_partner());
    co_return;
  }
  Transfer sent(ctx);
  if (cube.paired()) sent.send(parts.of(work, cube.pair_partner()), cube.pair_partner());
  ctx.copy(parts.of(work, ctx.rank()), own_result(ctx, call, parts));
  co_await sent;
}

// Halving with the furthest first leaves every piece at its own corner. The butterfly (Träff, 2005)
// starts with the nearest to keep operands in order, and pays one more exchange to place them.
Task reduce_scatter_by_halving(Context& ctx, const Call& call, Halving order) {
  const FoldedHypercube cube(ctx.rank(), ctx.size());
  const Pieces pieces(result_blocks(ctx, call), cube);
  const Scratch work(ctx, cube.is_idle() ? 0 : call.input().size());
  co_await reduce_by_halving(ctx, *call.reducer, call.input(), work, pieces, order);
  const Rank mirror = pieces.mirror(cube.corner());
  if (order == Halving::nearest_first && !cube.is_idle() && mirror != cube.corner()) {
    co_await ctx.exchange(pieces.of(work, mirror), cube.representative(mirror),
                          pieces.of(work, cube.corner()), cube.representative(mirror));
  }
  co_await unfold_blocks(ctx, call, cube, work);
}

Task reduce_scatter_recursive_halving(Context& ctx, const Call& call) {
  return reduce_scatter_by_halving(ctx, call, Halving::furthest_first);
}

Task reduce_scatter_butterfly(Context& ctx, const Call& call) {
  return reduce_scatter_by_halving(ctx, call, Halving::nearest_first);
}

// As in an allreduce by doubling, except that a group never sends the blocks of its own ranks.
Task reduce_scatter_recursive_doubling(Context& ctx, const Call& call) {
  const Reducer& reducer = *call.reducer;
  const FoldedHypercube cube(ctx.rank(), ctx.size());
  if (cube.is_idle()) {
    co_await ctx.send(call.input(), cube.pair_partner());
    co_await unfold_blocks(ctx, call, cube, Payload());
    co_return;
  }
  const Partition parts = result_blocks(ctx, call);
  const Pieces pieces(parts, cube);
  const Scratch work(ctx, call.input().size());
  const Scratch theirs(ctx, work.size());
  if (cube.paired()) {
    co_await CombiningRecv(ctx, reducer, work, call.input(), cube.pair_partner());
  } else {
    ctx.copy(call.input(), work);
  }
  const Blocks held(work, parts);
  const Blocks incoming(theirs, parts);
  const auto all_but = [&](const Blocks& blocks, Rank group, Rank span) {
    const Rank after = cube.first_rank(group + span);
    return Bundle(blocks, wrap(after, ctx.size()), ctx.size() - after + cube.first_rank(group));
  };
  for (Rank span = 1; span < cube.corners(); span *= 2) {
    const Rank partner = cube.across(span);
    const Bundle out = all_but(held, cube.corner() & -span, span);
    const Bundle in = all_but(incoming, (cube.corner() ^ span) & -span, span);
    co_await ctx.exchange(out.payload(), partner, in.payload(), partner);
    const auto merge = [&](Rank first, Rank count) {
      const Payload sum = pieces.of(work, first, count);
      combine(ctx, reducer, sum, sum, pieces.of(theirs, first, count), side_of(ctx, partner));
    };
    const Rank both = cube.corner() & -(2 * span);
    merge(0, both);
    merge(cube.corner(), 1);
    merge(both + 2 * span, cube.corners() - both - 2 * span);
  }
  co_await unfold_blocks(ctx, call, cube, work);
}

// Every rank fetches its block from all the others at once, and combines them itself.
Task reduce_scatter_direct(Context& ctx, const Call& call) {
  const Rank rank = ctx.rank();
  const Rank size = ctx.size();
  const Partition parts = result_blocks(ctx, call);
  const Scratch all(ctx, parts.size(rank) * static_cast<std::size_t>(size));
  const Blocks operands(all, Partition(all.size(), size));
  Batch transfers(ctx);
  for (Rank step = 1; step < size; ++step) {
    const Rank to = wrap(rank + step, size);
    const Rank from = wrap(rank - step, size);
    transfers.send(parts.of(call.input(), to), to);
    transfers.recv(operands[from], from);
  }
  ctx.copy(parts.of(call.input(), rank), operands[rank]);
  co_await transfers;
  combine_pairwise(ctx, *call.reducer, operands, own_result(ctx, call, parts));
}

constexpr std::string_view kReduceThenScatter =
    "2(P-1) messages; or P-1 more than the selected reduce sends";
constexpr std::string_view kHalvingCost =
    "P log P messages in log P rounds; a rank sends at most m";
constexpr std::string_view kButterflyCost =
    "P log P messages; and up to P more to place the blocks";
constexpr std::string_view kRingCost = "P(P-1) messages in P-1 rounds; a rank sends at most m";
constexpr std::string_view kDirectCost = "P(P-1) messages in P-1 rounds; all posted at once";

constexpr Algorithm kReduceScatterAlgorithms[] = {
    {Collective::reduce_scatter, 1, "non-overlapping", reduce_scatter_nonoverlapping,
     kReduceThenScatter, kNoNeeds, repeatable_by_delegation},
    {Collective::reduce_scatter, 2, "recursive_halving", reduce_scatter_recursive_halving,
     kHalvingCost, kCommutative, repeatable_for_two},
    {Collective::reduce_scatter, 3, "ring", reduce_scatter_ring, kRingCost, kCommutative,
     repeatable_for_two},
    {Collective::reduce_scatter, 4, "butterfly", reduce_scatter_butterfly, kButterflyCost, kNoNeeds,
     repeatable_if_folding_is},
    {Collective::reduce_scatter, 101, "direct", reduce_scatter_direct, kDirectCost, kNoNeeds,
     flat_order},
    {Collective::reduce_scatter, 102, "recursive_doubling", reduce_scatter_recursive_doubling,
     "P log P messages in log P rounds", kNoNeeds, repeatable_if_folding_is},

    {Collective::reduce_scatter_block, 1, "basic_linear", reduce_scatter_nonoverlapping,
     kReduceThenScatter, kNoNeeds, repeatable_by_delegation},
    {Collective::reduce_scatter_block, 2, "recursive_doubling", reduce_scatter_recursive_doubling,
     "P log P messages in log P rounds", kNoNeeds, repeatable_if_folding_is},
    {Collective::reduce_scatter_block, 3, "recursive_halving", reduce_scatter_recursive_halving,
     kHalvingCost, kCommutative, repeatable_for_two},
    {Collective::reduce_scatter_block, 4, "butterfly", reduce_scatter_butterfly, kButterflyCost,
     kNoNeeds, repeatable_if_folding_is},
    {Collective::reduce_scatter_block, 101, "direct", reduce_scatter_direct, kDirectCost, kNoNeeds,
     flat_order},
    {Collective::reduce_scatter_block, 102, "ring", reduce_scatter_ring, kRingCost, kCommutative,
     repeatable_for_two},
};

}  // namespace

std::span<const Algorithm> reduce_scatter_algorithms() { return kReduceScatterAlgorithms; }

}  // namespace minimpi
