#include "collectives/algorithms/combining.hpp"

namespace minimpi {
namespace {

// The prefix travels from each rank to the next, a segment at a time.
Task scan_linear(Context& ctx, const Call& call) {
  const Rank rank = ctx.rank();
  const Segments segments(call.input().size(), ctx.tuning().segment_size, call.reducer->unit());
  Batch sends(ctx);
  for (std::size_t segment = 0; segment < segments.count(); ++segment) {
    const Payload own = segments.of(call.input(), segment);
    const Payload prefix = segments.of(call.recv, segment);
    if (rank > 0) co_await CombiningRecv(ctx, *call.reducer, prefix, own, rank - 1);
    if (rank + 1 < ctx.size()) sends.send(rank == 0 ? own : prefix, rank + 1);
    if (rank == 0 && !call.in_place) ctx.copy(own, prefix);
  }
  co_await sends;
}

Task exscan_linear(Context& ctx, const Call& call) {
  const Rank rank = ctx.rank();
  const Segments segments(call.input().size(), ctx.tuning().segment_size, call.reducer->unit());
  const bool relays = rank > 0 && rank + 1 < ctx.size();
  const Scratch spare(ctx, relays ? segments.largest() : 0);
  for (std::size_t segment = 0; segment < segments.count(); ++segment) {
    Payload own = segments.of(call.input(), segment);
    if (relays) {
      const Payload prefix = segments.of(call.recv, segment);
      const Payload onward = spare.slice(0, own.size());
      if (call.in_place) {
        ctx.copy(own, onward);
        own = onward;
      }
      co_await ctx.recv(prefix, rank - 1);
      combine(ctx, *call.reducer, onward, prefix, own);
      co_await ctx.send(onward, rank + 1);
    } else if (rank > 0) {
      co_await ctx.recv(segments.of(call.recv, segment), rank - 1);
    } else if (ctx.size() > 1) {
      co_await ctx.send(own, 1);
    }
  }
}

// Neighbours on a hypercube swap the totals of their groups, and a total from below also enters the
// prefix. In the last round nobody needs a new total, so only the lower rank sends.
Task scan_recursive_doubling(Context& ctx, const Call& call) {
  const Reducer& reducer = *call.reducer;
  const Scratch sum(ctx, ctx.size() > 2 ? call.input().size() : 0);
  const Scratch theirs(ctx, call.input().size());
  const bool inclusive = call.kind == Collective::scan;
  Payload total = call.input();
  bool extended = false;  // whether recv holds a prefix yet
  Batch transfers(ctx);
  for (Rank span = 1; span < ctx.size(); span *= 2) {
    const Rank partner = ctx.rank() ^ span;
    if (partner >= ctx.size()) continue;
    const bool below = partner < ctx.rank();
    const bool last = 2 * span >= ctx.size();
    if (!last || !below) transfers.send(total, partner);
    if (!last || below) transfers.recv(theirs, partner);
    co_await transfers;
    if (!last) {
      combine(ctx, reducer, sum, total, theirs, side_of(ctx, partner));
      total = sum;
    }
    if (!below) continue;
    if (extended || inclusive) {
      combine(ctx, reducer, call.recv, theirs, extended ? call.recv : call.input());
    } else {
      ctx.copy(theirs, call.recv);
    }
    extended = true;
  }
  if (inclusive && !extended && !call.in_place) ctx.copy(call.send, call.recv);
}

// Sklansky (1960). When two adjacent groups merge, the last rank of the lower holds that group's
// total, and sends it to every rank of the upper. Data only flows upward, so segments pipeline.
Task scan_sklansky(Context& ctx, const Call& call) {
  const Rank rank = ctx.rank();
  const Segments segments(call.input().size(), ctx.tuning().segment_size, call.reducer->unit());
  Batch sends(ctx);
  for (std::size_t segment = 0; segment < segments.count(); ++segment) {
    const Payload prefix = segments.of(call.recv, segment);
    Payload held = segments.of(call.input(), segment);
    for (Rank span = 1; span < ctx.size(); span *= 2) {
      const Rank upper = (rank & -span) | span;
      if (rank >= upper) {
        co_await sends;  // of what is about to change
        co_await CombiningRecv(ctx, *call.reducer, prefix, held, upper - 1);
        held = prefix;
      } else if (rank == upper - 1) {
        for (Rank peer = upper; peer < std::min(upper + span, ctx.size()); ++peer) {
          sends.send(held, peer);
        }
      }
    }
    if (rank == 0 && !call.in_place) ctx.copy(held, prefix);
  }
  co_await sends;
}

// A chain that keeps the order of the tree. What travels is not one sum, but one for each aligned
// block of the ranks so far, and neighbouring blocks of equal size merge as in a binary counter:
//
//   rank 5 gets  (0123) 4     and sends  (0123) (45)
//   rank 6 gets  (0123) (45)  and sends  (0123) (45) 6
Task scan_block_chain(Context& ctx, const Call& call) {
  const Reducer& reducer = *call.reducer;
  const Rank rank = ctx.rank();
  const Segments segments(call.input().size(), ctx.tuning().segment_size, reducer.unit());
  const std::size_t incoming = std::popcount(static_cast<unsigned>(rank));
  const std::size_t outgoing = std::popcount(static_cast<unsigned>(rank + 1));
  const Scratch stack(ctx, (incoming + 1) * segments.largest());
  for (std::size_t segment = 0; segment < segments.count(); ++segment) {
    const Payload own = segments.of(call.input(), segment);
    const auto block = [&](std::size_t index) {
      return stack.slice(index * own.size(), own.size());
    };
    // Into `out` go the blocks from `first` up to `last`, from right to left.
    const auto fold = [&](const Payload& out, std::size_t first, std::size_t last) {
      if (first == last) return ctx.copy(block(last), out);
      for (std::size_t left = last; left-- > first;) {
        combine(ctx, reducer, out, block(left), left + 1 == last ? block(last) : out);
      }
    };
    if (rank > 0) co_await ctx.recv(stack.slice(0, incoming * own.size()), rank - 1);
    ctx.copy(own, block(incoming));
    const Payload result = segments.of(call.recv, segment);
    if (call.kind == Collective::exscan && rank > 0) fold(result, 0, incoming - 1);
    for (std::size_t top = incoming; top >= outgoing; --top) {
      combine(ctx, reducer, block(top - 1), block(top - 1), block(top));
    }
    if (rank + 1 < ctx.size()) co_await ctx.send(stack.slice(0, outgoing * own.size()), rank + 1);
    if (call.kind == Collective::scan) fold(result, 0, outgoing - 1);
  }
}

// A prefix is summed by one tree over its ranks, wherever they lie.
bool scan_always_repeatable(const Situation&) { return true; }
bool scan_linear_repeatable(const Situation& now) { return now.size <= 3; }
bool exscan_linear_repeatable(const Situation& now) { return now.size <= 4; }

constexpr std::string_view kScanChainCost = "P-1 messages in P-1 rounds; segmented";
constexpr std::string_view kScanDoublingCost = "P log P - P/2 messages in log P rounds";
constexpr std::string_view kBlockChainCost =
    "P-1 messages in P-1 rounds; segmented, each of up to m log P";

constexpr Algorithm kScanAlgorithms[] = {
    segmented({Collective::exscan, 1, "linear", exscan_linear, kScanChainCost, kNoNeeds,
               exscan_linear_repeatable}),
    {Collective::exscan, 2, "recursive_doubling", scan_recursive_doubling, kScanDoublingCost,
     kNoNeeds, scan_always_repeatable},
    segmented({Collective::exscan, 102, "block_chain", scan_block_chain, kBlockChainCost, kNoNeeds,
               scan_always_repeatable}),
    segmented({Collective::scan, 1, "linear", scan_linear, kScanChainCost, kNoNeeds,
               scan_linear_repeatable}),
    {Collective::scan, 2, "recursive_doubling", scan_recursive_doubling, kScanDoublingCost,
     kNoNeeds, scan_always_repeatable},
    segmented({Collective::scan, 101, "sklansky", scan_sklansky,
               "P/2 log P messages; segmented, one rank sends up to P/2", kNoNeeds,
               scan_always_repeatable}),
    segmented({Collective::scan, 102, "block_chain", scan_block_chain, kBlockChainCost, kNoNeeds,
               scan_always_repeatable}),
};

}  // namespace

std::span<const Algorithm> scan_algorithms() { return kScanAlgorithms; }

}  // namespace minimpi
