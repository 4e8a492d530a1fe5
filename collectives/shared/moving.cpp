// The collectives that only move data, and the barrier, which moves none. Every rank reads straight
// from the slots of those that it needs, so a short call takes one round whatever the rank count.
// When ranks outnumber CPUs that is one context switch each, where a tree would take log P.

#include <bitset>

#include "collectives/shapes/blocks.hpp"
#include "collectives/shared/algorithms.hpp"
#include "collectives/shared/dispatch.hpp"

namespace minimpi::shared {
namespace {

// What one rank sends to each other rank, and where it puts what it receives.
template <Pattern kPattern>
class Flow {
 public:
  static constexpr bool kFromRoot = kPattern == Pattern::bcast || kPattern == Pattern::scatter;
  static constexpr bool kToRoot = kPattern == Pattern::gather;
  // Whether each rank gets a block of its own.
  static constexpr bool kPersonal = kPattern == Pattern::scatter || kPattern == Pattern::alltoall;

  Flow(const Context& ctx, const Call& call)
      : call_(call),
        rank_(ctx.rank()),
        size_(ctx.size()),
        sent_(kPersonal ? Partition(call.send.size(), size_) : Partition(0, 1)),
        received_(kFromRoot ? Partition(0, 1) : Partition(call.recv.size(), size_)) {}

  // Whether it sends to any other rank, and whether it copies a block to itself.
  bool sends() const { return kFromRoot ? is_root() : !(kToRoot && is_root()); }
  bool copies_own() const {
    return kPattern != Pattern::bcast && !call_.in_place && (is_root() || !(kFromRoot || kToRoot));
  }
  Rank first_source() const { return kFromRoot ? call_.root : 0; }
  Rank last_source() const {
    return kFromRoot ? call_.root + 1 : kToRoot && !is_root() ? 0 : size_;
  }

  // Whether the blocks that it sends may differ in size.
  bool uneven() const {
    return kPersonal && !(call_.send_blocks.empty() && call_.recv_blocks.empty());
  }
  Payload to(Rank peer) const {
    if (kPattern == Pattern::bcast) return call_.recv;
    if (!kFromRoot && call_.in_place) return from(kPersonal ? peer : rank_);
    return kPersonal ? Blocks(call_.send_blocks, call_.send, sent_)[peer] : call_.send;
  }
  Payload from(Rank peer) const {
    return kFromRoot ? call_.recv : Blocks(call_.recv_blocks, call_.recv, received_)[peer];
  }

 private:
  bool is_root() const { return rank_ == call_.root; }

  const Call& call_;
  Rank rank_;
  Rank size_;
  // Into a block for each rank, where the call has one. They are kept since each costs a division.
  Partition sent_;
  Partition received_;
};

// A slot of personal blocks holds a piece for each rank but its writer, in rank order. If their
// blocks may differ in size, the cell says kUneven and the slot begins with an entry for each.
constexpr std::uint64_t kUneven = UINT64_MAX;
struct BlockEntry {
  std::uint64_t bytes : 42;
  std::uint64_t offset : 22;
};

// Cuts what a rank sends into slots. A stream is the data for one reader, or that for all of them.
template <Pattern kPattern>
class Packer {
 public:
  Packer(const Context& ctx, const Flow<kPattern>& flow)
      : flow_(flow), rank_(ctx.rank()), peers_(ctx.size() - 1), piece_(piece_size(ctx, streams())) {
    if (!flow.sends()) return;
    for (Rank stream = 0; stream < (indexed() ? streams() : 1); ++stream) {
      longest_ = std::max(longest_, block(stream).size());
    }
  }

  std::size_t piece() const { return piece_; }
  // Even an empty message has a first step.
  bool has(Step step) const { return step == 0 ? flow_.sends() : step * piece_ < longest_; }

  std::size_t slot_size(Step step) const {
    const auto count = static_cast<std::size_t>(streams());
    if (!indexed()) return count * std::min(piece_, longest_ - step * piece_);
    std::size_t size = count * sizeof(BlockEntry);
    for (Rank stream = 0; stream < streams(); ++stream) {
      size += segment_of(block(stream), step, piece_).size();
    }
    return size;
  }

  void post(RegionAccess& access, Step step) const {
    std::size_t offset = indexed() ? static_cast<std::size_t>(streams()) * sizeof(BlockEntry) : 0;
    for (Rank stream = 0; stream < streams(); ++stream) {
      const Payload whole = block(stream);
      if (indexed()) reinterpret_cast<BlockEntry*>(access.slot())[stream] = {whole.size(), offset};
      const Payload piece = segment_of(whole, step, piece_);
      access.fill(offset, piece);
      offset += piece.size();
    }
    access.post(indexed() ? kUneven : longest_, piece_);
  }

 private:
  Rank streams() const { return Flow<kPattern>::kPersonal ? peers_ : 1; }
  bool indexed() const { return streams() > 1 && flow_.uneven(); }
  Payload block(Rank stream) const { return flow_.to(stream < rank_ ? stream : stream + 1); }

  const Flow<kPattern>& flow_;
  Rank rank_;
  Rank peers_;
  std::size_t piece_;
  std::size_t longest_ = 0;
};

// How much of a message fits. If not all, the collective goes on and then reports it.
[[gnu::cold, gnu::noinline]] std::size_t truncate(Context& ctx, Rank source, std::size_t bytes,
                                                  std::size_t room) {
  ctx.fail_later(std::make_exception_ptr(Error(
      Fault::truncated,
      fmt::format("rank {} sent {} bytes, and the receive buffer holds {}", source, bytes, room))));
  return room;
}

// Takes one stream's piece from a posted slot, and returns whether there are more to come.
[[gnu::always_inline]] inline bool take_piece(Context& ctx, const RegionAccess& access, Rank source,
                                              Step step, std::size_t stream, const Payload& to) {
  const Cell& cell = access.cell(source, step);
  const std::size_t start = step * cell.piece;
  std::size_t bytes = cell.bytes;
  std::size_t offset = stream * std::min<std::size_t>(cell.piece, bytes - start);
  if (bytes == kUneven) {
    const Payload listed =
        access.read(source, cell, stream * sizeof(BlockEntry), sizeof(BlockEntry));
    const BlockEntry entry = *reinterpret_cast<const BlockEntry*>(listed.data());
    bytes = entry.bytes;
    offset = entry.offset;
  }
  if (bytes < to.size()) ctx.note_short_block(source);
  if (bytes > to.size()) bytes = truncate(ctx, source, bytes, to.size());
  const std::size_t size = std::min<std::size_t>(cell.piece, bytes - start);
  if (size != 0) to.write(start, {access.read(source, cell, offset, size).data(), size});
  return start + size < bytes;
}

// The same for the block that a rank copies to itself.
[[gnu::always_inline]] inline bool copy_own_piece(Context& ctx, const Payload& from,
                                                  const Payload& to, Step step, std::size_t piece) {
  std::size_t bytes = from.size();
  if (bytes > to.size()) bytes = truncate(ctx, ctx.rank(), bytes, to.size());
  const std::size_t start = std::min(step * piece, bytes);
  const std::size_t size = std::min(piece, bytes - start);
  ctx.copy(from.slice(start, size), to.slice(start, size));
  return start + size < bytes;
}

template <Pattern kPattern>
Task move_in_steps(Context& ctx, const Call& call, TeamRegions& regions, Stamp first) {
  RegionAccess access(ctx, call, regions, first);
  const Flow<kPattern> flow(ctx, call);
  const Packer<kPattern> packer(ctx, flow);
  const Rank rank = ctx.rank();
  std::bitset<kMaxRanks> unfinished;

  for (Step step = 0;; ++step) {
    if (packer.has(step)) {
      co_await access.room(step, packer.slot_size(step));
      packer.post(access, step);
    }
    bool more = packer.has(step + 1);
    if (flow.copies_own())
      more |= copy_own_piece(ctx, flow.to(rank), flow.from(rank), step, packer.piece());

    for (Rank source = flow.first_source(); source < flow.last_source(); ++source) {
      const auto bit = static_cast<std::size_t>(source);
      if (source == rank || (step != 0 && !unfinished[bit])) continue;
      co_await access.posts(step, only(source));
      const Rank stream = Flow<kPattern>::kPersonal ? rank - (source < rank ? 1 : 0) : 0;
      const bool continues = take_piece(ctx, access, source, step, static_cast<std::size_t>(stream),
                                        flow.from(source));
      if (continues || step != 0) unfinished[bit] = continues;
      more |= continues;
    }
    if (step == 0 && !Flow<kPattern>::kFromRoot && !Flow<kPattern>::kToRoot) access.all_reached(0);
    if (!more) break;
    access.finish(step);
  }
}

Task raise_flags(Context& ctx, const Call& call, TeamRegions& regions, Stamp first) {
  RegionAccess access(ctx, call, regions, first);
  co_await access.room(0, 0);
  access.post(0, 0);
  co_await access.posts(0, rank_range(0, ctx.size()));
  access.all_reached(0);
}

}  // namespace

Task barrier_flags(Context& ctx, const Call& call) { return on_regions(ctx, call, raise_flags); }

template <Pattern kPattern>
Task move_through_slots(Context& ctx, const Call& call) {
  return on_regions(ctx, call, move_in_steps<kPattern>);
}

template Task move_through_slots<Pattern::bcast>(Context&, const Call&);
template Task move_through_slots<Pattern::gather>(Context&, const Call&);
template Task move_through_slots<Pattern::scatter>(Context&, const Call&);
template Task move_through_slots<Pattern::allgather>(Context&, const Call&);
template Task move_through_slots<Pattern::alltoall>(Context&, const Call&);

}  // namespace minimpi::shared
