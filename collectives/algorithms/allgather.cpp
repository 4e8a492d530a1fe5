#include "collectives/algorithms/algorithms.hpp"

namespace minimpi {
namespace {

// `count` blocks from `first`, going to or coming from `peer`.
struct BlockTraffic {
  Rank peer;
  Rank first;
  Rank count;
};

Task swap_blocks(Context& ctx, const Blocks& blocks, BlockTraffic out, BlockTraffic in,
                 Rank full = kNoneIsFull, Rank stride = 1) {
  const Bundle outgoing(blocks, out.first, out.count, stride);
  const Bundle incoming(blocks, in.first, in.count, stride);
  Batch transfers(ctx);
  if (out.peer != full) transfers.send(outgoing.payload(), out.peer);
  if (ctx.rank() != full) transfers.recv(incoming.payload(), in.peer);
  co_await transfers;
}

// Step j of a round of Bruck's algorithm, at the same time as those after it.
Task bruck_steps(Context& ctx, const Blocks& blocks, Rank held, int j, int radix, Rank full) {
  const Rank rank = ctx.rank();
  const Rank size = ctx.size();
  const Rank distance = j * held;
  const Rank count = std::min(held, size - distance);
  const Rank ahead = wrap(rank + distance, size);
  const Task step = swap_blocks(ctx, blocks, {wrap(rank - distance, size), rank, count},
                                {ahead, ahead, count}, full);
  if (j + 1 < radix && distance + held < size) {
    co_await bruck_steps(ctx, blocks, held, j + 1, radix, full);
  }
  co_await step;
}

}  // namespace

// In each step, a rank passes the newest block to its right.
Task allgather_ring(Context& ctx, const Blocks& blocks, Rank full) {
  const Rank rank = ctx.rank();
  const Rank size = ctx.size();
  const Rank right = wrap(rank + 1, size);
  Batch transfers(ctx);
  for (Rank step = 0; step + 1 < size; ++step) {
    if (right != full) transfers.send(blocks[wrap(rank - step, size)], right);
    if (rank != full) transfers.recv(blocks[wrap(rank - step - 1, size)], wrap(rank - 1, size));
    co_await transfers;
  }
}

// Neighbours on a hypercube swap all that they hold.
Task allgather_doubling(Context& ctx, const Blocks& blocks, Rank full) {
  for (Rank held = 1; held < ctx.size(); held *= 2) {
    const Rank partner = ctx.rank() ^ held;
    co_await swap_blocks(ctx, blocks, {partner, ctx.rank() & -held, held},
                         {partner, partner & -held, held}, full);
  }
}

// Bruck, Ho, Kipnis, Upfal and Weathersby (1997). A rank holds the blocks from its own onward, and
// in each round fetches as many again from each of radix - 1 ranks ahead. Bundles put the blocks
// straight into place, so nothing is rotated at the end.
Task allgather_bruck(Context& ctx, const Blocks& blocks, int radix, Rank full) {
  radix = std::clamp(radix, 2, kMaxFanout);
  for (std::int64_t held = 1; held < ctx.size(); held *= radix) {
    co_await bruck_steps(ctx, blocks, static_cast<Rank>(held), 1, radix, full);
  }
}

namespace {

// Pairs of ranks swap their blocks. Then each turns to its two neighbours alternately, and passes
// on the pair of blocks that came last.
Task allgather_neighbor(Context& ctx, const Blocks& blocks) {
  const Rank rank = ctx.rank();
  const Rank size = ctx.size();
  const Rank outward = rank % 2 == 0 ? -1 : 1;
  co_await ctx.exchange(blocks[rank], rank ^ 1, blocks[rank ^ 1], rank ^ 1);
  Rank newest = rank & ~1;
  for (Rank step = 1; step < size / 2; ++step) {
    const Rank direction = step % 2 == 1 ? outward : -outward;
    const Rank neighbour = wrap(rank + direction, size);
    const Rank next = wrap((rank & ~1) + direction * 2 * ((step + 1) / 2), size);
    co_await swap_blocks(ctx, blocks, {neighbour, newest, 2}, {neighbour, next, 2});
    newest = next;
  }
}

// Each block spreads down a binomial tree of its own. The distance halves while the data doubles,
// so the large messages go to near ranks.
Task allgather_sparbit(Context& ctx, const Blocks& blocks) {
  const Rank rank = ctx.rank();
  const Rank size = ctx.size();
  const auto furthest = static_cast<Rank>(std::bit_floor(static_cast<unsigned>(size - 1)));
  for (Rank distance = furthest; distance > 0; distance /= 2) {
    const Rank count = (size + distance - 1) / (2 * distance);
    const Rank behind = wrap(rank - distance, size);
    co_await swap_blocks(ctx, blocks, {wrap(rank + distance, size), rank, count},
                         {behind, behind, count}, kNoneIsFull, -2 * distance);
  }
}

// Every rank sends its block to every other at once. It sends from the caller's buffer, so that it
// can copy its own block into the result meanwhile.
Task allgather_direct(Context& ctx, const Call& call) {
  const Rank rank = ctx.rank();
  const Rank size = ctx.size();
  const Blocks blocks = blocks_to_receive(ctx, call);
  Batch transfers(ctx);
  for (Rank step = 1; step < size; ++step) {
    const Rank behind = wrap(rank - step, size);
    transfers.send(call.in_place ? blocks[rank] : call.send, wrap(rank + step, size));
    transfers.recv(blocks[behind], behind);
  }
  if (!call.in_place) co_await copy_meanwhile(ctx, call.send, blocks[rank]);
  co_await transfers;
}

// Rank 0 collects the blocks and broadcasts them.
Task allgather_linear(Context& ctx, const Blocks& blocks) {
  Batch transfers(ctx);
  if (ctx.rank() != 0) {
    transfers.send(blocks[ctx.rank()], 0);
  } else {
    for (Rank peer = 1; peer < ctx.size(); ++peer) transfers.recv(blocks[peer], peer);
  }
  co_await transfers;
  const Bundle all(blocks, 0, ctx.size());
  co_await bcast_down(ctx, all.payload(), binomial_tree(ctx.rank(), ctx.size(), 0));
}

Task allgather_by_ring(Context& ctx, const Blocks& blocks) { return allgather_ring(ctx, blocks); }
Task allgather_by_doubling(Context& ctx, const Blocks& blocks) {
  return allgather_doubling(ctx, blocks);
}
Task allgather_by_bruck(Context& ctx, const Blocks& blocks) {
  return allgather_bruck(ctx, blocks, 2);
}
Task allgather_by_bruck_k(Context& ctx, const Blocks& blocks) {
  return allgather_bruck(ctx, blocks, ctx.tuning().tree_fanout);
}

// Puts this rank's own block in place first.
template <Task (*spread)(Context&, const Blocks&)>
Task allgather_with(Context& ctx, const Call& call) {
  const Blocks blocks = blocks_to_receive(ctx, call);
  if (!call.in_place) ctx.copy(call.send, blocks[ctx.rank()]);
  co_await spread(ctx, blocks);
}

constexpr Precondition kEvenSize = {"an even number of ranks",
                                    [](const Situation& now) { return now.size % 2 == 0; }};
constexpr Precondition kHypercube = {
    "a power of two of ranks", [](const Situation& now) { return is_power_of_two(now.size); }};

constexpr Algorithm kAllgatherAlgorithms[] = {
    segmented({Collective::allgather, 1, "linear", allgather_with<allgather_linear>,
               "2(P-1) messages; the broadcast is segmented"}),
    {Collective::allgather, 2, "bruck-k-fanout", allgather_with<allgather_by_bruck_k>,
     "P log P messages in log P rounds; at radix 2, and `tree_fanout` sets the radix"},
    {Collective::allgather, 3, "recursive_doubling", allgather_with<allgather_by_doubling>,
     "P log P messages in log P rounds", kHypercube},
    {Collective::allgather, 4, "ring", allgather_with<allgather_by_ring>,
     "P(P-1) messages in P-1 rounds"},
    {Collective::allgather, 5, "neighbor", allgather_with<allgather_neighbor>,
     "P^2/2 messages in P/2 rounds", kEvenSize},
    {Collective::allgather, 6, "two_proc", allgather_direct, "2 messages in 1 round", kTwoRanks},
    {Collective::allgather, 7, "sparbit", allgather_with<allgather_sparbit>,
     "P log P messages in log P rounds"},
    {Collective::allgather, 8, "direct-messaging", allgather_direct,
     "P(P-1) messages in P-1 rounds; all posted at once"},

    segmented({Collective::allgatherv, 1, "default", allgather_with<allgather_linear>,
               "2(P-1) messages; the broadcast is segmented"}),
    {Collective::allgatherv, 2, "bruck", allgather_with<allgather_by_bruck>,
     "P log P messages in log P rounds"},
    {Collective::allgatherv, 3, "ring", allgather_with<allgather_by_ring>,
     "P(P-1) messages in P-1 rounds"},
    {Collective::allgatherv, 4, "neighbor", allgather_with<allgather_neighbor>,
     "P^2/2 messages in P/2 rounds", kEvenSize},
    {Collective::allgatherv, 5, "two_proc", allgather_direct, "2 messages in 1 round", kTwoRanks},
    {Collective::allgatherv, 6, "sparbit", allgather_with<allgather_sparbit>,
     "P log P messages in log P rounds"},
    {Collective::allgatherv, 101, "direct-messaging", allgather_direct,
     "P(P-1) messages in P-1 rounds; all posted at once"},
};

}  // namespace

std::span<const Algorithm> allgather_algorithms() { return kAllgatherAlgorithms; }

}  // namespace minimpi
