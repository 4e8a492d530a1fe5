#include <optional>

#include "collectives/algorithms/combining.hpp"

namespace minimpi {

// The root combines from the last rank down to the first.
Task reduce_linear(Context& ctx, const Call& call) {
  if (ctx.rank() != call.root) {
    co_await ctx.send(call.send, call.root);
    co_return;
  }
  const Reducer& reducer = *call.reducer;
  const Rank last = ctx.size() - 1;
  // In place, the root's operand must survive until its turn.
  const bool waits = call.in_place && call.root < last - 1;
  const Scratch spare(ctx, waits ? call.recv.size() : 0);
  const Payload sum = waits ? spare : call.recv;

  Payload held = call.root == last ? call.input() : sum;
  Rank next = last - 1;
  if (call.root == last - 1) {
    co_await CombiningRecv(ctx, reducer, sum, call.input(), last);
    --next;
  } else if (call.root != last) {
    co_await ctx.recv(sum, last);
  }
  for (; next >= 0; --next) {
    if (next == call.root) {
      combine(ctx, reducer, sum, call.input(), held);
    } else {
      co_await CombiningRecv(ctx, reducer, sum, held, next, Incoming::left);
    }
    held = sum;
  }
  if (waits || last == 0) ctx.copy(held, call.recv);
}

namespace {

// With `max_requests`, a segment counts as sent only once the parent has asked for it. That bounds
// the unexpected messages that a fast child can pile up there.
SendMode throttled_mode(const Context& ctx, const Segments& segments) {
  const auto limit = static_cast<std::size_t>(ctx.tuning().max_requests);
  return limit != 0 && segments.count() > limit ? SendMode::synchronous : SendMode::standard;
}

Task reduce_at_leaf(Context& ctx, Payload input, Segments segments, Rank parent) {
  Batch sends(ctx);
  for (std::size_t segment = 0; segment < segments.count(); ++segment) {
    co_await sends.at_most(room_for_one_more(ctx));
    sends.send(segments.of(input, segment), parent, throttled_mode(ctx, segments));
  }
  co_await sends;
}

// Takes each segment from each child in turn, with the next receive always posted ahead. The first
// child's segment is combined as it arrives. A later child's may come before its turn, so it lands
// in one of two buffers. Below the root, two more hold the sums on their way up.
Task reduce_at_node(Context& ctx, const Reducer& reducer, Payload input, Payload result,
                    Segments segments, Tree tree) {
  const std::span<const Rank> children = tree.children();
  const std::size_t steps = segments.count() * children.size();
  const Scratch early(ctx, children.size() > 1 ? 2 * segments.largest() : 0);
  const Scratch sums(ctx, tree.parent ? 2 * segments.largest() : 0);
  const auto buffer = [&](const Payload& pair, std::size_t turn, std::size_t segment) {
    return pair.slice(turn % 2 * segments.largest(), segments.size(segment));
  };
  const auto sum_of = [&](std::size_t segment) {
    return tree.parent ? buffer(sums, segment, segment) : segments.of(result, segment);
  };
  std::optional<CombiningRecv> combining[2];
  Transfer arriving[2] = {Transfer(ctx), Transfer(ctx)};
  Transfer leaving[2] = {Transfer(ctx), Transfer(ctx)};

  for (std::size_t ahead = 0; ahead <= steps; ++ahead) {
    if (ahead < steps) {
      const std::size_t segment = ahead / children.size();
      const Rank child = children[ahead % children.size()];
      if (child == children.front()) {
        Transfer& same_buffer = leaving[segment % 2];
        co_await same_buffer;
        combining[segment % 2].emplace(ctx, reducer, sum_of(segment), segments.of(input, segment),
                                       child);
      } else {
        arriving[ahead % 2].recv(buffer(early, ahead, segment), child);
      }
    }
    if (ahead == 0) continue;

    const std::size_t step = ahead - 1;
    const std::size_t segment = step / children.size();
    const Rank child = children[step % children.size()];
    const Payload sum = sum_of(segment);
    if (child == children.front()) {
      CombiningRecv& first = *combining[segment % 2];
      co_await first;
    } else {
      Transfer& later = arriving[step % 2];
      co_await later;
      combine(ctx, reducer, sum, sum, buffer(early, step, segment), side_of(ctx, child));
    }
    if (child == children.back() && tree.parent) {
      Transfer& previous = leaving[(segment + 1) % 2];
      if (ctx.tuning().max_requests == 1) co_await previous;
      leaving[segment % 2].send(sum, *tree.parent, throttled_mode(ctx, segments));
    }
  }
  for (Transfer& transfer : leaving) co_await transfer;
}

// Every tree reduction. `result` matters only at the tree's root.
Task reduce_up(Context& ctx, const Call& call, const Payload& result, const Tree& tree) {
  const Payload& input = call.input();
  const Segments segments(input.size(), ctx.tuning().segment_size, call.reducer->unit());
  if (!tree.children().empty()) {
    return reduce_at_node(ctx, *call.reducer, input, result, segments, tree);
  }
  if (tree.parent) return reduce_at_leaf(ctx, input, segments, *tree.parent);
  ctx.copy(input, result);
  return {};
}

Task reduce_chain(Context& ctx, const Call& call) {
  return reduce_up(ctx, call, call.recv,
                   chain_tree(ctx.rank(), ctx.size(), call.root, ctx.tuning().chain_fanout));
}

Task reduce_pipeline(Context& ctx, const Call& call) {
  return reduce_up(ctx, call, call.recv, chain_tree(ctx.rank(), ctx.size(), call.root, 1));
}

Task reduce_binary(Context& ctx, const Call& call) {
  return reduce_up(ctx, call, call.recv, binary_tree(ctx.rank(), ctx.size(), call.root));
}

Task reduce_binomial(Context& ctx, const Call& call) {
  return reduce_up(ctx, call, call.recv, binomial_tree(ctx.rank(), ctx.size(), call.root));
}

Task reduce_knomial(Context& ctx, const Call& call) {
  return reduce_up(ctx, call, call.recv,
                   knomial_tree(ctx.rank(), ctx.size(), call.root, ctx.tuning().tree_fanout));
}

Task reduce_pairwise_tree(Context& ctx, const Call& call) {
  return reduce_up(ctx, call, call.recv, pairwise_tree(ctx.rank(), ctx.size(), call.root));
}

// The tree ends at the last rank, which hands the result to the root.
Task reduce_in_order_binary(Context& ctx, const Call& call) {
  const Rank last = ctx.size() - 1;
  const bool relays = ctx.rank() == last && call.root != last;
  const Scratch relayed(ctx, relays ? call.send.size() : 0);
  const Payload result = relays ? relayed : call.recv;
  co_await reduce_up(ctx, call, result, in_order_tree(ctx.rank(), ctx.size()));
  if (relays) co_await ctx.send(relayed, call.root);
  if (ctx.rank() == call.root && call.root != last) co_await ctx.recv(call.recv, last);
}

// Rabenseifner (2004): a reduce-scatter by halving, then its steps in reverse gather the pieces.
Task reduce_rabenseifner(Context& ctx, const Call& call) {
  const FoldedHypercube cube(ctx.rank(), ctx.size(), call.root);
  const std::size_t bytes = call.input().size();
  const Pieces pieces(Partition(bytes, cube.corners(), call.reducer->unit()), cube);
  const Scratch spare(ctx, ctx.rank() == call.root || cube.is_idle() ? 0 : bytes);
  const Payload work = ctx.rank() == call.root ? call.recv : spare;
  co_await reduce_by_halving(ctx, *call.reducer, call.input(), work, pieces,
                             Halving::nearest_first);
  if (cube.is_idle()) co_return;

  const Rank own = pieces.mirror(cube.corner());
  for (Rank held = 1; held < cube.corners(); held *= 2) {
    const Rank distance = cube.corners() / (2 * held);
    if (((cube.corner() ^ cube.corner_of(call.root)) & distance) != 0) {
      co_await ctx.send(pieces.of(work, own & -held, held), cube.across(distance));
      break;
    }
    co_await ctx.recv(pieces.of(work, (own ^ held) & -held, held), cube.across(distance));
  }
}

// The root collects all operands, and combines them itself.
Task reduce_direct(Context& ctx, const Call& call) {
  if (ctx.rank() != call.root) {
    co_await ctx.send(call.send, call.root);
    co_return;
  }
  const Scratch all(ctx, call.recv.size() * static_cast<std::size_t>(ctx.size()));
  const Blocks operands(all, Partition(all.size(), ctx.size()));
  Batch receives(ctx);
  for (Rank peer = 0; peer < ctx.size(); ++peer) {
    if (peer != call.root) receives.recv(operands[peer], peer);
  }
  ctx.copy(call.input(), operands[call.root]);
  co_await receives;
  combine_pairwise(ctx, *call.reducer, operands, call.recv);
}

constexpr Algorithm kReduceAlgorithms[] = {
    {Collective::reduce, 1, "linear", reduce_linear, "P-1 messages in P-1 rounds", kNoNeeds,
     repeatable_for_two},
    segmented({Collective::reduce, 2, "chain", reduce_chain,
               "P-1 messages; segmented, `chain_fanout` chains", kCommutative, repeatable_for_two}),
    segmented({Collective::reduce, 3, "pipeline", reduce_pipeline,
               "P-1 messages in P-1 rounds; segmented", kCommutative, repeatable_for_two}),
    segmented({Collective::reduce, 4, "binary", reduce_binary, "P-1 messages; segmented",
               kCommutative, repeatable_for_two}),
    segmented({Collective::reduce, 5, "binomial", reduce_binomial,
               "P-1 messages in log P rounds; segmented", kCommutative, repeatable_for_two}),
    segmented({Collective::reduce, 6, "in-order_binary", reduce_in_order_binary,
               "P messages; segmented, and one fewer if the root is the last rank", kNoNeeds,
               repeatable_for_two}),
    {Collective::reduce, 7, "rabenseifner", reduce_rabenseifner,
     "P log P + P-1 messages in 2 log P rounds; a rank receives at most 2m", kNoNeeds,
     repeatable_if_folding_is},
    segmented({Collective::reduce, 8, "knomial", reduce_knomial,
               "P-1 messages; segmented, radix `tree_fanout`", kCommutative, repeatable_for_two}),
    segmented({Collective::reduce, 101, "pairwise_tree", reduce_pairwise_tree,
               "P-1 messages in log P rounds; segmented", kNoNeeds, flat_order}),
    {Collective::reduce, 102, "direct", reduce_direct,
     "P-1 messages in P-1 rounds; the root holds Pm", kNoNeeds, flat_order},
};

}  // namespace

std::span<const Algorithm> reduce_algorithms() { return kReduceAlgorithms; }

}  // namespace minimpi
