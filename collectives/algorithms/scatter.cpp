#include "collectives/algorithms/algorithms.hpp"

namespace minimpi {
namespace {

// The root sends each rank its block, whenever no more than `backlog` sends are unfinished.
Task scatter_from_root(Context& ctx, const Call& call, int backlog) {
  if (ctx.rank() != call.root) {
    const bool skipped =
        call.kind == Collective::scatterv && call.recv.size() == 0 && !call.exact_blocks;
    if (!skipped) co_await ctx.recv(call.recv, call.root);
    co_return;
  }
  const Blocks blocks = blocks_to_send(ctx, call);
  Batch sends(ctx);
  for (Rank peer = 0; peer < ctx.size(); ++peer) {
    if (peer == call.root || !blocks.travels(peer, call.exact_blocks)) continue;
    co_await sends.at_most(backlog);
    sends.send(blocks[peer], peer);
  }
  if (!call.in_place) co_await copy_meanwhile(ctx, blocks[call.root], call.recv);
  co_await sends;
}

Task scatter_linear(Context& ctx, const Call& call) { return scatter_from_root(ctx, call, 0); }

Task scatter_linear_nb(Context& ctx, const Call& call) {
  return scatter_from_root(ctx, call, room_for_one_more(ctx));
}

// Each rank gets the blocks of its subtree as one message, and passes on all but its own.
Task scatter_binomial(Context& ctx, const Call& call) {
  const Rank size = ctx.size();
  const Tree tree = binomial_tree(ctx.rank(), size, call.root);
  const std::span<const Rank> children = tree.children();
  if (!tree.parent) {
    const Blocks blocks = blocks_to_send(ctx, call);
    for (auto child = children.rbegin(); child != children.rend(); ++child) {
      const Bundle theirs(blocks, *child, binomial_subtree(*child, size, call.root));
      co_await ctx.send(theirs.payload(), *child);
    }
    if (!call.in_place) ctx.copy(blocks[call.root], call.recv);
  } else if (children.empty()) {
    co_await ctx.recv(call.recv, *tree.parent);
  } else {
    const Rank count = binomial_subtree(ctx.rank(), size, call.root);
    const Scratch ours(ctx, call.recv.size() * static_cast<std::size_t>(count));
    const Partition blocks(ours.size(), count);
    co_await ctx.recv(ours, *tree.parent);
    for (auto child = children.rbegin(); child != children.rend(); ++child) {
      const Rank first = wrap(*child - ctx.rank(), size);
      const Rank last = first + binomial_subtree(*child, size, call.root);
      co_await ctx.send(blocks.of(ours, first, last), *child);
    }
    ctx.copy(blocks.of(ours, 0), call.recv);
  }
}

constexpr Algorithm kScatterAlgorithms[] = {
    {Collective::scatter, 1, "basic_linear", scatter_linear, "P-1 messages in P-1 rounds"},
    {Collective::scatter, 2, "binomial", scatter_binomial, "P-1 messages in log P rounds"},
    {Collective::scatter, 3, "linear_nb", scatter_linear_nb,
     "P-1 messages in P-1 rounds; `max_requests` at a time"},
    {Collective::scatterv, 1, "basic_linear", scatter_linear_nb,
     "P-1 messages in P-1 rounds; `max_requests` at a time"},
};

}  // namespace

std::span<const Algorithm> scatter_algorithms() { return kScatterAlgorithms; }

}  // namespace minimpi
