// Collectives for many cores, which follow the tree of cache_tree.hpp. Each rank posts once on the
// way up, after the groups that it leads have. The top group's members read each other. Then each
// leader posts once on the way down, for all its groups to read. That is about 2P reads of a slot,
// where ranks that all read each other make P(P-1).

#include "collectives/shapes/blocks.hpp"
#include "collectives/shared/algorithms.hpp"
#include "collectives/shared/dispatch.hpp"
#include "collectives/shared/operands.hpp"

namespace minimpi::shared {
namespace {

constexpr Step kUp = 0;
constexpr Step kDown = 1;

Task barrier_up_and_down(Context& ctx, const Call& call, TeamRegions& regions, Stamp first) {
  RegionAccess access(ctx, call, regions, first);
  const CacheTree& tree = regions.tree(/*in_rank_order=*/false);

  for (const Ranks group : tree.led_groups) co_await access.posts(kUp, group);
  co_await access.room(kUp, 0);
  access.post(0, 0);
  if (tree.parent) {
    co_await access.posts(kDown, only(*tree.parent));
  } else {
    co_await access.posts(kUp, tree.top);
  }
  access.all_reached(kUp);
  if (tree.led_groups.empty()) co_return;
  co_await access.room(kDown, 0);
  access.post(0, 0);
}

// Reduce and allreduce, with two steps for each piece of the vector. A reduce has no way down: its
// root reads the top group, wherever in the tree it is itself.
Task reduce_up_and_down(Context& ctx, const Call& call, TeamRegions& regions, Stamp first) {
  RegionAccess access(ctx, call, regions, first);
  const Reducer& reducer = *call.reducer;
  const CacheTree& tree = regions.tree(reducer.order_sensitive() || !reducer.commutative());
  const bool to_all = call.kind == Collective::allreduce;
  const bool reads_top = to_all ? !tree.parent : ctx.rank() == call.root;
  const std::size_t piece = piece_size(ctx, 1, reducer.unit());
  const Segments pieces(call.input().size(), piece);
  const Scratch partial(ctx, tree.led_groups.empty() ? 0 : pieces.largest());

  for (std::size_t index = 0; index < pieces.count(); ++index) {
    const Step up = 2 * index + kUp;
    const Step down = 2 * index + kDown;
    Payload sum = pieces.of(call.input(), index);
    for (const Ranks group : tree.led_groups) {
      co_await access.posts(up, group);
      const Operands operands(ctx, call, access, up, sum);
      sum = partial.slice(0, sum.size());
      operands.combine(sum, group);
    }
    co_await access.room(up, sum.size());
    post_operand(access, call, sum, piece);
    const Payload result = pieces.of(call.recv, index);
    if (reads_top) {
      co_await access.posts(up, tree.top);
      if (tree.top.size() == 1 && !tree.parent) {
        ctx.copy(sum, result);
      } else {
        Operands(ctx, call, access, up, sum).combine(result, tree.top);
      }
    }
    access.finish(up);
    if (!to_all) continue;

    if (tree.parent) {
      co_await access.posts(down, only(*tree.parent));
      copy(Operands(ctx, call, access, down, sum).of(*tree.parent, 0, sum.size()), result);
    }
    access.all_reached(up);
    if (!tree.led_groups.empty()) {
      co_await access.room(down, result.size());
      post_operand(access, call, result, piece);
    }
    access.finish(down);
  }
}

// A subtree's blocks lie together in the result, so a leader collects them there and posts them as
// one slot. Many short blocks then share a cache line. The whole result must fit a slot.
Task allgather_up_and_down(Context& ctx, const Call& call, TeamRegions& regions, Stamp first) {
  RegionAccess access(ctx, call, regions, first);
  const CacheTree& tree = regions.tree(/*in_rank_order=*/true);
  const Partition blocks(call.recv.size(), ctx.size());
  // Copies a rank's slot into the result from block `at` on, and returns where it ends.
  const auto take = [&](Rank from, Step step, Rank at) {
    const Cell& cell = access.cell(from, step);
    if (cell.bytes != call.recv.size()) {
      fail(Fault::truncated, "rank {} gave other counts to this collective", from);
    }
    copy(access.read(from, cell, 0, cell.size), call.recv.slice(blocks.offset(at), cell.size));
    return blocks.offset(at) + cell.size;
  };

  if (!call.in_place) ctx.copy(call.send, blocks.of(call.recv, ctx.rank()));
  const std::size_t start = blocks.offset(ctx.rank());
  std::size_t end = blocks.offset(ctx.rank() + 1);
  for (const Ranks group : tree.led_groups) {
    co_await access.posts(kUp, group);
    for (const Rank member : group.subspan(1)) end = take(member, kUp, member);
  }
  co_await access.room(kUp, end - start);
  access.fill(0, call.recv.slice(start, end - start));
  access.post(call.recv.size(), 0);
  if (tree.parent) {
    access.finish(kUp);
    co_await access.posts(kDown, only(*tree.parent));
    take(*tree.parent, kDown, 0);
  } else {
    co_await access.posts(kUp, tree.top);
    for (const Rank member : tree.top) {
      if (member != ctx.rank()) take(member, kUp, member);
    }
    access.finish(kUp);
  }
  access.all_reached(kUp);
  if (tree.led_groups.empty()) co_return;
  co_await access.room(kDown, call.recv.size());
  access.fill(0, call.recv);
  access.post(call.recv.size(), 0);
}

}  // namespace

Task barrier_hierarchical(Context& ctx, const Call& call) {
  return on_regions(ctx, call, barrier_up_and_down);
}
Task allgather_hierarchical(Context& ctx, const Call& call) {
  return on_regions(ctx, call, allgather_up_and_down);
}
Task reduce_hierarchical(Context& ctx, const Call& call) {
  return on_regions(ctx, call, reduce_up_and_down);
}

}  // namespace minimpi::shared
