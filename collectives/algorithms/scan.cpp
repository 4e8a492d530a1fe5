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
    if (rank > 0) co_await Absorb(ctx, *call.reducer, prefix, own, rank - 1);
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
        co_await Absorb(ctx, *call.reducer, prefix, held, upper - 1);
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

// The same messages. A rank that has yet to send keeps its group's total beside its prefix.
Task exscan_sklansky(Context& ctx, const Call& call) {
  const Reducer& reducer = *call.reducer;
  const Rank rank = ctx.rank();
  const Segments segments(call.input().size(), ctx.tuning().segment_size, reducer.unit());
  const Rank group = (rank + 1) & ~rank;  // it sends once its group is this large
  const bool sends = rank + 1 < ctx.size();
  const Scratch totals(ctx, sends && group > 1 ? segments.largest() : 0);
  const Scratch blocks(ctx, sends && group > 2 ? segments.largest() : 0);
  Batch transfers(ctx);
  for (std::size_t segment = 0; segment < segments.count(); ++segment) {
    const Payload prefix = segments.of(call.recv, segment);
    Payload total = segments.of(call.input(), segment);
    if (totals.size() != 0) {
      ctx.copy(total, totals);
      total = totals.slice(0, total.size());
    }
    for (Rank span = 1; span < ctx.size(); span *= 2) {
      const Rank upper = (rank & -span) | span;
      const bool first = (rank & (span - 1)) == 0;
      if (span == group) {
        for (Rank peer = upper; peer < std::min(upper + span, ctx.size()); ++peer) {
          transfers.send(total, peer);
        }
        co_await transfers;
      } else if (rank >= upper && sends && span < group) {
        const Payload block = first ? prefix : blocks.slice(0, prefix.size());
        co_await ctx.recv(block, upper - 1);
        combine(ctx, reducer, total, block, total);
        if (!first) combine(ctx, reducer, prefix, block, prefix);
      } else if (rank >= upper && first) {
        co_await ctx.recv(prefix, upper - 1);
      } else if (rank >= upper) {
        co_await Absorb(ctx, reducer, prefix, prefix, upper - 1);
      }
    }
  }
}

// A prefix is summed by one tree over its ranks, wherever they lie.
bool scan_always_repeatable(const Situation&) { return true; }
bool scan_linear_repeatable(const Situation& now) { return now.size <= 3; }
bool exscan_linear_repeatable(const Situation& now) { return now.size <= 4; }

constexpr std::string_view kScanChainCost = "P-1 messages in P-1 rounds; segmented";
constexpr std::string_view kScanDoublingCost = "P log P - P/2 messages in log P rounds";
constexpr std::string_view kSklanskyCost =
    "P/2 log P messages; segmented, one rank sends up to P/2";

constexpr Algorithm kScanAlgorithms[] = {
    {Collective::exscan, 1, "linear", exscan_linear, kScanChainCost, kNoNeeds,
     exscan_linear_repeatable},
    {Collective::exscan, 2, "recursive_doubling", scan_recursive_doubling, kScanDoublingCost,
     kNoNeeds, scan_always_repeatable},
    {Collective::exscan, 101, "sklansky", exscan_sklansky, kSklanskyCost, kNoNeeds,
     scan_always_repeatable},
    {Collective::scan, 1, "linear", scan_linear, kScanChainCost, kNoNeeds, scan_linear_repeatable},
    {Collective::scan, 2, "recursive_doubling", scan_recursive_doubling, kScanDoublingCost,
     kNoNeeds, scan_always_repeatable},
    {Collective::scan, 101, "sklansky", scan_sklansky, kSklanskyCost, kNoNeeds,
     scan_always_repeatable},
};

}  // namespace

std::span<const Algorithm> scan_algorithms() { return kScanAlgorithms; }

}  // namespace minimpi
