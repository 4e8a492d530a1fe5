// Reductions that combine straight from the slots of all ranks, in the documented order.

#include <bit>

#include "collectives/shapes/blocks.hpp"
#include "collectives/shared/algorithms.hpp"
#include "collectives/shared/dispatch.hpp"
#include "collectives/shared/operands.hpp"

namespace minimpi::shared {
namespace {

// How many ranks, from rank 0 up, enter this rank's result.
Rank operand_count(const Context& ctx, const Call& call) {
  if (call.kind == Collective::scan) return ctx.rank() + 1;
  if (call.kind == Collective::exscan) return ctx.rank();
  return call.kind == Collective::allreduce || ctx.rank() == call.root ? ctx.size() : 0;
}

// Whether another rank's result needs this rank's operand.
bool is_needed(const Context& ctx, const Call& call) {
  if (call.kind == Collective::reduce) return ctx.rank() != call.root;
  return call.kind == Collective::allreduce || ctx.rank() + 1 != ctx.size();
}

// Every rank posts its vector, and each that wants a result combines them all: one round.
Task combine_whole_vectors(Context& ctx, const Call& call, TeamRegions& regions, Stamp first) {
  RegionAccess access(ctx, call, regions, first);
  const std::size_t piece = piece_size(ctx, 1, call.reducer->unit());
  const Ranks operands = rank_range(0, operand_count(ctx, call));

  for (Step step = 0;; ++step) {
    const Payload own = segment_of(call.input(), step, piece);
    if (is_needed(ctx, call)) {
      co_await access.room(step, own.size());
      post_operand(access, call, own, piece);
    }
    if (!operands.empty()) {
      co_await access.posts(step, operands);
      if (std::ssize(operands) == ctx.size()) access.all_reached(step);
      Operands(ctx, call, access, step, own).combine(segment_of(call.recv, step, piece), operands);
    }
    if ((step + 1) * piece >= call.input().size()) break;
    access.finish(step);
  }
}

bool scatters(const Call& call) {
  return call.kind != Collective::allreduce && call.kind != Collective::reduce;
}

// The vector, cut into a slice for each rank and each slice into pieces.
class Slices {
 public:
  Slices(const Context& ctx, const Call& call)
      : partition_(call.bounds.empty()
                       ? Partition(call.input().size(), ctx.size(), call.reducer->unit())
                       : Partition(call.bounds)),
        piece_(piece_size(ctx, ctx.size() + (scatters(call) ? 0 : 1), call.reducer->unit())) {
    if (call.input().size() <= piece_) return;
    steps_ = (partition_.largest() + piece_ - 1) / piece_;
  }

  Step steps() const { return steps_; }
  std::size_t piece() const { return piece_; }

  std::size_t size(Rank rank, Step step) const {
    return std::min(piece_, start(rank + 1) - position(rank, step));
  }
  Payload of(const Payload& vector, Rank rank, Step step) const {
    return vector.slice(position(rank, step), size(rank, step));
  }
  // The step's pieces for the ranks below this one, together.
  std::size_t size_below(Rank rank, Step step) const {
    std::size_t sum = 0;
    for (Rank lower = 0; lower < rank; ++lower) sum += size(lower, step);
    return sum;
  }

 private:
  std::size_t start(Rank rank) const { return partition_.offset(rank); }
  std::size_t position(Rank rank, Step step) const {
    return std::min(start(rank) + step * piece_, start(rank + 1));
  }

  Partition partition_;
  std::size_t piece_;
  Step steps_ = 1;
};

// Each rank combines one slice of the vector, a piece in each step. Unless the results stay
// scattered, they travel in the next step's slot, so that ranks meet only once for each piece:
//
//   | operand for rank 0 | ... | operand for rank P-1 | our result of the step before |
Task combine_slices(Context& ctx, const Call& call, TeamRegions& regions, Stamp first) {
  RegionAccess access(ctx, call, regions, first);
  const Slices slices(ctx, call);
  const Rank rank = ctx.rank();
  const Ranks everyone = rank_range(0, ctx.size());
  const bool scattered = scatters(call);
  // Whether this rank wants the whole result, and whether others want its slice of it.
  const bool collects = !scattered && operand_count(ctx, call) != 0;
  const bool reports = !scattered && is_needed(ctx, call);
  // Our result then lands on the start of the vector, and may overlap our operand.
  const bool posts_own = scattered && call.in_place;
  const Scratch spare(ctx, scattered || collects ? 0 : slices.size(rank, 0));

  Payload result;
  for (Step step = 0; step < slices.steps() + (scattered ? 0 : 1); ++step) {
    const bool combines = step < slices.steps();
    const std::size_t operands_size = slices.size_below(ctx.size(), step);
    if (combines || reports) {
      co_await access.room(step, operands_size + (reports ? result.size() : 0));
      std::size_t next = 0;
      for (Rank peer = 0; combines && peer < ctx.size(); ++peer) {
        const Payload operand = slices.of(call.input(), peer, step);
        if (peer != rank || posts_own) access.fill(next, operand);
        next += operand.size();
      }
      if (reports) access.fill(next, result);
      access.post(call.input().size(), slices.piece());
    }
    if (!combines && !collects) break;

    co_await access.posts(step, everyone);
    access.all_reached(step);
    for (Rank peer = 0; collects && step != 0 && peer < ctx.size(); ++peer) {
      const Payload to = slices.of(call.recv, peer, step - 1);
      if (peer != rank)
        copy(access.read(peer, access.cell(peer, step), operands_size, to.size()), to);
    }
    if (!combines) break;

    const std::size_t offset = slices.size_below(rank, step);
    const std::size_t size = slices.size(rank, step);
    const Payload own =
        posts_own ? Payload(access.slot() + offset, size) : slices.of(call.input(), rank, step);
    if (scattered) {
      result = call.recv.slice(step * slices.piece(), size);
    } else {
      result = collects ? slices.of(call.recv, rank, step) : spare.slice(0, size);
    }
    Operands(ctx, call, access, step, own, offset).combine(result, everyone);
    access.finish(step);
  }
}

// A Fenwick tree. Rank r posts the sum of the aligned block of ranks that ends with it, as long as
// the lowest set bit of r + 1. Any prefix is then at most log P blocks, read from right to left:
//
//   rank    0   1     2   3           4   5     6
//   posts   0   (01)  2   ((01)(23))  4   (45)  6      prefix of rank 6: ((01)(23)) ((45) 6)
Task combine_blocks(Context& ctx, const Call& call, TeamRegions& regions, Stamp first) {
  RegionAccess access(ctx, call, regions, first);
  const Reducer& reducer = *call.reducer;
  const std::size_t piece = piece_size(ctx, 1, reducer.unit());
  const Rank rank = ctx.rank();
  const Rank block_start = rank & (rank + 1);
  const bool inclusive = call.kind == Collective::scan;
  const Scratch spare(ctx, inclusive ? 0 : std::min(piece, call.input().size()));

  for (Step step = 0;; ++step) {
    const Payload own = segment_of(call.input(), step, piece);
    const Payload out = segment_of(call.recv, step, piece);
    const Operands blocks(ctx, call, access, step, own);
    Payload sum = own;

    if (inclusive || is_needed(ctx, call)) {
      const Payload into = inclusive ? out : spare.slice(0, own.size());
      for (Rank end = rank; end > block_start; end &= end - 1) {
        co_await access.posts(step, only(end - 1));
        reducer.combine(into, blocks.of(end - 1, 0, own.size()), sum);
        sum = into;
      }
    }
    if (is_needed(ctx, call)) {
      co_await access.room(step, own.size());
      post_operand(access, call, sum, piece);
    }

    for (Rank end = inclusive ? block_start : rank; end > 0; end &= end - 1) {
      co_await access.posts(step, only(end - 1));
      const Payload block = blocks.of(end - 1, 0, own.size());
      if (!inclusive && end == rank) {
        sum = block;
      } else {
        reducer.combine(out, block, sum);
        sum = out;
      }
    }
    // These have had nothing to combine.
    const bool lone = inclusive ? rank == 0 && !call.in_place : std::has_single_bit(unsigned(rank));
    if (lone) copy(sum, out);
    if ((step + 1) * piece >= call.input().size()) break;
    access.finish(step);
  }
}

}  // namespace

Task reduce_flat(Context& ctx, const Call& call) {
  return on_regions(ctx, call, combine_whole_vectors);
}
Task reduce_sliced(Context& ctx, const Call& call) { return on_regions(ctx, call, combine_slices); }
Task scan_blocks(Context& ctx, const Call& call) { return on_regions(ctx, call, combine_blocks); }

}  // namespace minimpi::shared
