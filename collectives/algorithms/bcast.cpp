#include "collectives/algorithms/algorithms.hpp"

namespace minimpi {

// The root sends to everyone.
Task bcast_linear(Context& ctx, const Call& call) {
  if (ctx.rank() != call.root) {
    co_await ctx.recv(call.recv, call.root);
    co_return;
  }
  Batch sends(ctx);
  for (Rank step = 1; step < ctx.size(); ++step) {
    sends.send(call.recv, wrap(call.root + step, ctx.size()));
  }
  co_await sends;
}

// Every tree broadcast. A rank passes one segment on while the next arrives.
Task bcast_down(Context& ctx, Payload data, Tree tree) {
  const Segments segments(data.size(), ctx.tuning().segment_size);
  const std::span<const Rank> children = tree.children();
  Transfer arriving(ctx);
  Batch sends(ctx);
  if (tree.parent) arriving.recv(segments.of(data, 0), *tree.parent);
  for (std::size_t segment = 0; segment < segments.count(); ++segment) {
    co_await arriving;
    if (tree.parent && segment + 1 < segments.count()) {
      arriving.recv(segments.of(data, segment + 1), *tree.parent);
    }
    co_await sends.at_most(static_cast<int>(children.size()));
    for (auto child = children.rbegin(); child != children.rend(); ++child) {
      sends.send(segments.of(data, segment), *child);
    }
  }
  co_await sends;
}

namespace {

Task bcast_chain(Context& ctx, const Call& call) {
  return bcast_down(ctx, call.recv,
                    chain_tree(ctx.rank(), ctx.size(), call.root, ctx.tuning().chain_fanout));
}

Task bcast_pipeline(Context& ctx, const Call& call) {
  return bcast_down(ctx, call.recv, chain_tree(ctx.rank(), ctx.size(), call.root, 1));
}

Task bcast_binary_tree(Context& ctx, const Call& call) {
  return bcast_down(ctx, call.recv, binary_tree(ctx.rank(), ctx.size(), call.root));
}

Task bcast_binomial(Context& ctx, const Call& call) {
  return bcast_down(ctx, call.recv, binomial_tree(ctx.rank(), ctx.size(), call.root));
}

Task bcast_knomial(Context& ctx, const Call& call) {
  return bcast_down(ctx, call.recv,
                    knomial_tree(ctx.rank(), ctx.size(), call.root, ctx.tuning().tree_fanout));
}

// Half 0 goes down the subtree of odd ranks (counting from the root) and half 1 down that of even
// ones. Then neighbours swap halves. If the last rank has no neighbour, the root stands in.
Task bcast_split_binary_tree(Context& ctx, const Call& call) {
  const Rank size = ctx.size();
  const Rank own = wrap(ctx.rank() - call.root, size);
  const Blocks halves(call.recv, Partition(call.recv.size(), 2));
  if (own == 0) {
    Task feeds[2];
    for (Rank half = 0; half < std::min(2, size - 1); ++half) {
      Tree subtree;
      subtree.add_child(wrap(call.root + 1 + half, size));
      feeds[half] = bcast_down(ctx, halves[half], subtree);
    }
    for (const Task& feed : feeds) co_await feed;
    if (size % 2 == 0) co_await ctx.send(halves[1], wrap(call.root - 1, size));
    co_return;
  }
  const Rank half = 1 - own % 2;
  co_await bcast_down(ctx, halves[half], binary_tree(ctx.rank(), size, call.root));
  const Rank neighbour = wrap(ctx.rank() + (half == 0 ? 1 : -1), size);
  Batch swap(ctx);
  if (neighbour != call.root) swap.send(halves[half], neighbour);
  swap.recv(halves[1 - half], neighbour);
  co_await swap;
}

// Each rank gets the blocks of its binomial subtree, where they belong in the buffer.
Task scatter_in_place(Context& ctx, const Blocks& blocks, Rank root) {
  const Tree tree = binomial_tree(ctx.rank(), ctx.size(), root);
  if (tree.parent) {
    const Bundle ours(blocks, ctx.rank(), binomial_subtree(ctx.rank(), ctx.size(), root));
    co_await ctx.recv(ours.payload(), *tree.parent);
  }
  for (auto child = tree.children().rbegin(); child != tree.children().rend(); ++child) {
    const Bundle theirs(blocks, *child, binomial_subtree(*child, ctx.size(), root));
    co_await ctx.send(theirs.payload(), *child);
  }
}

// No rank sends more than twice the message, however many there are.
Task bcast_scatter_allgather(Context& ctx, const Call& call) {
  const Blocks blocks(call.recv, Partition(call.recv.size(), ctx.size()));
  co_await scatter_in_place(ctx, blocks, call.root);
  const Task allgather = is_power_of_two(ctx.size()) ? allgather_doubling(ctx, blocks, call.root)
                                                     : allgather_bruck(ctx, blocks, 2, call.root);
  co_await allgather;
}

Task bcast_scatter_allgather_ring(Context& ctx, const Call& call) {
  const Blocks blocks(call.recv, Partition(call.recv.size(), ctx.size()));
  co_await scatter_in_place(ctx, blocks, call.root);
  co_await allgather_ring(ctx, blocks, call.root);
}

constexpr Algorithm kBcastAlgorithms[] = {
    {Collective::bcast, 1, "basic_linear", bcast_linear, "P-1 messages in P-1 rounds"},
    segmented({Collective::bcast, 2, "chain", bcast_chain,
               "P-1 messages; segmented, `chain_fanout` chains"}),
    segmented({Collective::bcast, 3, "pipeline", bcast_pipeline,
               "P-1 messages in P-1 rounds; segmented"}),
    segmented({Collective::bcast, 4, "split_binary_tree", bcast_split_binary_tree,
               "2(P-1) messages; each half the size, segmented"}),
    segmented({Collective::bcast, 5, "binary_tree", bcast_binary_tree, "P-1 messages; segmented"}),
    segmented({Collective::bcast, 6, "binomial", bcast_binomial,
               "P-1 messages in log P rounds; segmented"}),
    segmented({Collective::bcast, 7, "knomial", bcast_knomial,
               "P-1 messages; segmented, radix `tree_fanout`"}),
    {Collective::bcast, 8, "scatter_allgather", bcast_scatter_allgather,
     "(P-1)(1 + log P) messages in 2 log P rounds; a rank sends at most 2m"},
    {Collective::bcast, 9, "scatter_allgather_ring", bcast_scatter_allgather_ring,
     "P(P-1) messages; a rank sends at most 2m"},
};

}  // namespace

std::span<const Algorithm> bcast_algorithms() { return kBcastAlgorithms; }

}  // namespace minimpi
