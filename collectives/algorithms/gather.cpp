#include "collectives/algorithms/algorithms.hpp"

namespace minimpi {
namespace {

// Everyone sends to the root.
Task gather_linear(Context& ctx, const Call& call) {
  if (ctx.rank() != call.root) {
    const bool skipped =
        call.kind == Collective::gatherv && call.send.size() == 0 && !call.exact_blocks;
    if (!skipped) co_await ctx.send(call.send, call.root);
    co_return;
  }
  const Blocks blocks = blocks_to_receive(ctx, call);
  Batch receives(ctx);
  for (Rank peer = 0; peer < ctx.size(); ++peer) {
    if (peer != call.root && blocks.travels(peer, call.exact_blocks))
      receives.recv(blocks[peer], peer);
  }
  if (!call.in_place) co_await copy_meanwhile(ctx, call.send, blocks[call.root]);
  co_await receives;
}

// Each rank collects the blocks of its subtree, and sends them up as one message.
Task gather_binomial(Context& ctx, const Call& call) {
  const Rank size = ctx.size();
  const Tree tree = binomial_tree(ctx.rank(), size, call.root);
  if (!tree.parent) {
    const Blocks blocks = blocks_to_receive(ctx, call);
    if (!call.in_place) ctx.copy(call.send, blocks[call.root]);
    for (const Rank child : tree.children()) {
      const Bundle theirs(blocks, child, binomial_subtree(child, size, call.root));
      co_await ctx.recv(theirs.payload(), child);
    }
  } else if (tree.children().empty()) {
    co_await ctx.send(call.send, *tree.parent);
  } else {
    const Rank count = binomial_subtree(ctx.rank(), size, call.root);
    const Scratch ours(ctx, call.send.size() * static_cast<std::size_t>(count));
    const Partition blocks(ours.size(), count);
    ctx.copy(call.send, blocks.of(ours, 0));
    for (const Rank child : tree.children()) {
      const Rank first = wrap(child - ctx.rank(), size);
      const Rank last = first + binomial_subtree(child, size, call.root);
      co_await ctx.recv(blocks.of(ours, first, last), child);
    }
    co_await ctx.send(ours, *tree.parent);
  }
}

// The root calls on each rank in turn, so that it is never flooded. It moves on once the first
// segment has come, while the rest is on its way.
Task gather_linear_sync(Context& ctx, const Call& call) {
  const auto head = [&](const Payload& block) {
    return Segments(block.size(), ctx.tuning().segment_size).of(block, 0);
  };
  const auto rest = [&](const Payload& block) {
    return block.slice(head(block).size(), block.size() - head(block).size());
  };
  Batch transfers(ctx);
  if (ctx.rank() != call.root) {
    co_await ctx.recv(Payload(), call.root);
    transfers.send(head(call.send), call.root);
    if (rest(call.send).size() != 0) transfers.send(rest(call.send), call.root);
  } else {
    const Blocks blocks = blocks_to_receive(ctx, call);
    for (Rank peer = 0; peer < ctx.size(); ++peer) {
      if (peer == call.root) continue;
      Transfer first = ctx.recv(head(blocks[peer]), peer);
      if (rest(blocks[peer]).size() != 0) transfers.recv(rest(blocks[peer]), peer);
      transfers.send(Payload(), peer);
      co_await first;
    }
    if (!call.in_place) ctx.copy(call.send, blocks[call.root]);
  }
  co_await transfers;
}

constexpr Algorithm kGatherAlgorithms[] = {
    {Collective::gather, 1, "basic_linear", gather_linear, "P-1 messages in P-1 rounds"},
    {Collective::gather, 2, "binomial", gather_binomial, "P-1 messages in log P rounds"},
    segmented({Collective::gather, 3, "linear_sync", gather_linear_sync,
               "2(P-1) messages in 2(P-1) rounds; P-1 more if segmented"}),
    {Collective::gatherv, 1, "basic_linear", gather_linear, "P-1 messages in P-1 rounds"},
};

}  // namespace

std::span<const Algorithm> gather_algorithms() { return kGatherAlgorithms; }

}  // namespace minimpi
