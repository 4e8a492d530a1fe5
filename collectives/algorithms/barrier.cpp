#include "collectives/algorithms/algorithms.hpp"

namespace minimpi {
namespace {

constexpr Payload kSignal{};

// Everybody reports to rank 0, which then releases them.
Task barrier_linear(Context& ctx, const Call&) {
  if (ctx.rank() != 0) {
    co_await ctx.exchange(kSignal, 0, kSignal, 0);
    co_return;
  }
  Batch signals(ctx);
  for (Rank peer = 1; peer < ctx.size(); ++peer) signals.recv(kSignal, peer);
  co_await signals;
  for (Rank peer = 1; peer < ctx.size(); ++peer) signals.send(kSignal, peer);
  co_await signals;
}

// A token goes round once to learn that all have arrived, and again to tell them.
Task barrier_double_ring(Context& ctx, const Call&) {
  if (ctx.size() == 1) co_return;
  const Rank left = wrap(ctx.rank() - 1, ctx.size());
  const Rank right = wrap(ctx.rank() + 1, ctx.size());
  for (int lap = 0; lap < 2; ++lap) {
    if (ctx.rank() != 0) co_await ctx.recv(kSignal, left);
    co_await ctx.send(kSignal, right);
    if (ctx.rank() == 0) co_await ctx.recv(kSignal, left);
  }
}

// Neighbours on a hypercube meet, one dimension at a time.
Task barrier_recursive_doubling(Context& ctx, const Call&) {
  const FoldedHypercube cube(ctx.rank(), ctx.size());
  if (cube.is_idle()) {
    co_await ctx.exchange(kSignal, cube.pair_partner(), kSignal, cube.pair_partner());
    co_return;
  }
  if (cube.paired()) co_await ctx.recv(kSignal, cube.pair_partner());
  for (Rank distance = 1; distance < cube.corners(); distance *= 2) {
    co_await ctx.exchange(kSignal, cube.across(distance), kSignal, cube.across(distance));
  }
  if (cube.paired()) co_await ctx.send(kSignal, cube.pair_partner());
}

// Dissemination: after round i, a rank has heard from the 2^(i+1) - 1 ranks behind it.
Task barrier_bruck(Context& ctx, const Call&) {
  const Rank size = ctx.size();
  for (Rank distance = 1; distance < size; distance *= 2) {
    co_await ctx.exchange(kSignal, wrap(ctx.rank() + distance, size), kSignal,
                          wrap(ctx.rank() - distance, size));
  }
}

// Up a binomial tree, and down again.
Task barrier_tree(Context& ctx, const Call&) {
  const Tree tree = binomial_tree(ctx.rank(), ctx.size(), 0);
  for (const Rank child : tree.children()) co_await ctx.recv(kSignal, child);
  if (tree.parent) co_await ctx.send(kSignal, *tree.parent);
  co_await bcast_down(ctx, kSignal, tree);
}

constexpr Algorithm kBarrierAlgorithms[] = {
    {Collective::barrier, 1, "linear", barrier_linear, "2(P-1) messages in 2(P-1) rounds"},
    {Collective::barrier, 2, "double_ring", barrier_double_ring, "2P messages in 2P rounds"},
    {Collective::barrier, 3, "recursive_doubling", barrier_recursive_doubling,
     "P log P messages in log P rounds"},
    {Collective::barrier, 4, "bruck", barrier_bruck, "P log P messages in log P rounds"},
    {Collective::barrier, 5, "two_proc", barrier_bruck, "2 messages in 1 round", kTwoRanks},
    {Collective::barrier, 6, "tree", barrier_tree, "2(P-1) messages in 2 log P rounds"},
};

}  // namespace

std::span<const Algorithm> barrier_algorithms() { return kBarrierAlgorithms; }

}  // namespace minimpi
