// Reductions that combine straight from the slots of all ranks, in the documented order.

#include <bit>

#include "collectives/ops/reducer.hpp"
#include "collectives/shapes/blocks.hpp"
#include "collectives/shared/algorithms.hpp"
#include "collectives/shared/dispatch.hpp"

namespace minimpi::shared {
namespace {

// One operand from each rank: our own, and what the others posted at one place in their slots.
class Operands {
 public:
  Operands(const Context& ctx, const Call& call, const Turn& turn, Step step, std::size_t offset,
           const Payload& own)
      : reducer_(*call.reducer),
        turn_(turn),
        own_(own),
        step_(step),
        offset_(offset),
        total_(call.input().size()),
        rank_(ctx.rank()),
        in_place_(call.in_place) {}

  Payload of(Rank rank, std::size_t start, std::size_t size) const {
    if (rank == rank_) return own_.slice(start, size);
    const Cell& cell = turn_.cell(rank, step_);
    if (cell.bytes != total_) [[unlikely]] {
      fail(Fault::truncated, "rank {} reduces {} bytes, and this rank {}", rank,
           std::size_t{cell.bytes}, total_);
    }
    return turn_.read(rank, cell, offset_ + start, size);
  }

  // Combines those of the first `ranks` ranks. `out` may be our own operand.
  void fold(const Payload& out, Rank ranks) const {
    const std::size_t size = out.size();
    if (ranks == 2) return reducer_.combine(out, of(0, 0, size), of(1, 0, size));
    if (ranks != 1) return fold_in_tiles(out, ranks);
    if (rank_ != 0 || !in_place_) copy(of(0, 0, size), out);
  }

 private:
  // Partial results stay in the first-level cache, one tile for each level of the tree.
  static constexpr std::size_t kTile = 4096;
  static constexpr std::size_t kLevels = std::bit_width(unsigned{kMaxRanks});

  [[gnu::noinline]] void fold_in_tiles(const Payload& out, Rank ranks) const {
    alignas(kPieceGranule) std::array<std::byte, kTile * kLevels> tiles;
    const std::size_t tile = kTile - kTile % reducer_.unit();
    for (std::size_t start = 0; start < out.size(); start += tile) {
      fold_range(out.slice(start, std::min(tile, out.size() - start)), start, 0, ranks,
                 tiles.data());
    }
  }

  // The lower part is the largest power of two that leaves an upper one.
  void fold_range(const Payload& out, std::size_t start, Rank first, Rank count,
                  std::byte* tiles) const {
    const auto partial = [&](Rank from, Rank ranks, std::byte* tile) {
      if (ranks == 1) return of(from, start, out.size());
      const Payload result{tile, out.size()};
      fold_range(result, start, from, ranks, tile);
      return result;
    };
    const auto lower = static_cast<Rank>(std::bit_floor(static_cast<unsigned>(count - 1)));
    const Payload right = partial(first + lower, count - lower, tiles);
    const Payload left = partial(first, lower, tiles + kTile);
    reducer_.combine(out, left, right);
  }

  const Reducer& reducer_;
  const Turn& turn_;
  Payload own_;
  Step step_;
  std::size_t offset_;
  std::size_t total_;
  Rank rank_;
  bool in_place_;
};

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

void post_operand(Turn& turn, const Call& call, const Payload& operand, std::size_t piece) {
  turn.fill(0, operand);
  turn.post(call.input().size(), piece);
}

// Every rank posts its vector, and each that wants a result combines them all: one round.
Task fold_everywhere(Context& ctx, const Call& call, Channel& channel, Stamp first) {
  Turn turn(ctx, call, channel, first);
  const std::size_t piece = piece_size(ctx, 1, call.reducer->unit());
  const Rank operands = operand_count(ctx, call);

  for (Step step = 0;; ++step) {
    const Payload own = piece_of(call.input(), step, piece);
    if (is_needed(ctx, call)) {
      co_await turn.room(step, own.size());
      post_operand(turn, call, own, piece);
    }
    if (operands != 0) {
      co_await turn.posts(step, 0, operands);
      if (operands == ctx.size()) turn.met_everyone(step);
      Operands(ctx, call, turn, step, 0, own).fold(piece_of(call.recv, step, piece), operands);
    }
    if ((step + 1) * piece >= call.input().size()) break;
    turn.finish(step);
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
Task fold_slices(Context& ctx, const Call& call, Channel& channel, Stamp first) {
  Turn turn(ctx, call, channel, first);
  const Slices slices(ctx, call);
  const Rank rank = ctx.rank();
  const bool scattered = scatters(call);
  const bool collects = !scattered && operand_count(ctx, call) != 0;
  const bool reports = !scattered && is_needed(ctx, call);
  // Our result then lands on the start of the vector, and may overlap our operand.
  const bool posts_own = scattered && call.in_place;
  const Scratch spare(ctx, scattered || collects ? 0 : slices.size(rank, 0));

  Payload result;
  for (Step step = 0; step < slices.steps() + (scattered ? 0 : 1); ++step) {
    const bool folds = step < slices.steps();
    const std::size_t operands_size = slices.size_below(ctx.size(), step);
    if (folds || reports) {
      co_await turn.room(step, operands_size + (reports ? result.size() : 0));
      std::size_t next = 0;
      for (Rank peer = 0; folds && peer < ctx.size(); ++peer) {
        const Payload operand = slices.of(call.input(), peer, step);
        if (peer != rank || posts_own) turn.fill(next, operand);
        next += operand.size();
      }
      if (reports) turn.fill(next, result);
      turn.post(call.input().size(), slices.piece());
    }
    if (!folds && !collects) break;

    co_await turn.posts(step, 0, ctx.size());
    turn.met_everyone(step);
    for (Rank peer = 0; collects && step != 0 && peer < ctx.size(); ++peer) {
      const Payload to = slices.of(call.recv, peer, step - 1);
      if (peer != rank) copy(turn.read(peer, turn.cell(peer, step), operands_size, to.size()), to);
    }
    if (!folds) break;

    const std::size_t offset = slices.size_below(rank, step);
    const std::size_t size = slices.size(rank, step);
    const Payload own =
        posts_own ? Payload(turn.slot() + offset, size) : slices.of(call.input(), rank, step);
    if (scattered) {
      result = call.recv.slice(step * slices.piece(), size);
    } else {
      result = collects ? slices.of(call.recv, rank, step) : spare.slice(0, size);
    }
    Operands(ctx, call, turn, step, offset, own).fold(result, ctx.size());
    turn.finish(step);
  }
}

// A Fenwick tree. Rank r posts the sum of the aligned block of ranks that ends with it, as long as
// the lowest set bit of r + 1. Any prefix is then at most log P blocks, read from right to left:
//
//   rank    0   1     2   3           4   5     6
//   posts   0   (01)  2   ((01)(23))  4   (45)  6      prefix of rank 6: ((01)(23)) ((45) 6)
Task fold_blocks(Context& ctx, const Call& call, Channel& channel, Stamp first) {
  Turn turn(ctx, call, channel, first);
  const Reducer& reducer = *call.reducer;
  const std::size_t piece = piece_size(ctx, 1, reducer.unit());
  const Rank rank = ctx.rank();
  const Rank block_start = rank & (rank + 1);
  const bool inclusive = call.kind == Collective::scan;
  const Scratch spare(ctx, inclusive ? 0 : std::min(piece, call.input().size()));

  for (Step step = 0;; ++step) {
    const Payload own = piece_of(call.input(), step, piece);
    const Payload out = piece_of(call.recv, step, piece);
    const Operands blocks(ctx, call, turn, step, 0, own);
    Payload sum = own;

    if (inclusive || is_needed(ctx, call)) {
      const Payload into = inclusive ? out : spare.slice(0, own.size());
      for (Rank end = rank; end > block_start; end &= end - 1) {
        co_await turn.posts(step, end - 1, end);
        reducer.combine(into, blocks.of(end - 1, 0, own.size()), sum);
        sum = into;
      }
    }
    if (is_needed(ctx, call)) {
      co_await turn.room(step, own.size());
      post_operand(turn, call, sum, piece);
    }

    for (Rank end = inclusive ? block_start : rank; end > 0; end &= end - 1) {
      co_await turn.posts(step, end - 1, end);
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
    turn.finish(step);
  }
}

}  // namespace

Task reduce_flat(Context& ctx, const Call& call) { return on_channel(ctx, call, fold_everywhere); }
Task reduce_sliced(Context& ctx, const Call& call) { return on_channel(ctx, call, fold_slices); }
Task scan_blocks(Context& ctx, const Call& call) { return on_channel(ctx, call, fold_blocks); }

}  // namespace minimpi::shared
