// The collectives that only move data, and the barrier, which moves none. Every rank reads straight
// from the slots of those that it needs, so a short call takes one round whatever the rank count.
// When ranks outnumber CPUs that is one context switch each, where a tree would take log P.

#include <bitset>

#include "collectives/shared/algorithms.hpp"
#include "collectives/shared/dispatch.hpp"

namespace minimpi::shared {
namespace {

// What one rank gives and takes.
template <Pattern kPattern>
class Flow {
 public:
  static constexpr bool kFromRoot = kPattern == Pattern::bcast || kPattern == Pattern::scatter;
  static constexpr bool kToRoot = kPattern == Pattern::gather;
  // Whether each rank gets a block of its own.
  static constexpr bool kPersonal = kPattern == Pattern::scatter || kPattern == Pattern::alltoall;

  Flow(const Context& ctx, const Call& call) : call_(call), rank_(ctx.rank()), size_(ctx.size()) {
    if (kPersonal) send_block_ = call.send.size() / static_cast<std::size_t>(size_);
    if (!kFromRoot) recv_block_ = call.recv.size() / static_cast<std::size_t>(size_);
  }

  bool gives() const { return kFromRoot ? is_root() : !(kToRoot && is_root()); }
  bool keeps() const {
    return kPattern != Pattern::bcast && !call_.in_place && (is_root() || !(kFromRoot || kToRoot));
  }
  Rank first_source() const { return kFromRoot ? call_.root : 0; }
  Rank last_source() const {
    return kFromRoot ? call_.root + 1 : kToRoot && !is_root() ? 0 : size_;
  }

  // Whether the blocks that it gives may differ in size.
  bool uneven() const {
    return kPersonal && !(call_.send_blocks.empty() && call_.recv_blocks.empty());
  }
  Payload to(Rank peer) const {
    if (kPattern == Pattern::bcast) return call_.recv;
    if (!kFromRoot && call_.in_place) return from(kPersonal ? peer : rank_);
    return kPersonal ? block(call_.send_blocks, call_.send, send_block_, peer) : call_.send;
  }
  Payload from(Rank peer) const {
    return kFromRoot ? call_.recv : block(call_.recv_blocks, call_.recv, recv_block_, peer);
  }

 private:
  static Payload block(std::span<const Payload> listed, const Payload& whole, std::size_t size,
                       Rank peer) {
    const auto index = static_cast<std::size_t>(peer);
    return listed.empty() ? whole.slice(index * size, size) : listed[index];
  }
  bool is_root() const { return rank_ == call_.root; }

  const Call& call_;
  Rank rank_;
  Rank size_;
  std::size_t send_block_ = 0;
  std::size_t recv_block_ = 0;
};

// A slot of personal blocks holds a piece for each rank but its writer, in rank order. If their
// blocks may differ in size, the cell says kUneven and the slot begins with an entry for each.
constexpr std::uint64_t kUneven = UINT64_MAX;
struct BlockEntry {
  std::uint64_t bytes : 42;
  std::uint64_t offset : 22;
};

// Cuts what a rank gives into slots.
template <Pattern kPattern>
class Packer {
 public:
  Packer(const Context& ctx, const Flow<kPattern>& flow)
      : flow_(flow), rank_(ctx.rank()), peers_(ctx.size() - 1), piece_(piece_size(ctx, streams())) {
    if (!flow.gives()) return;
    for (Rank stream = 0; stream < (indexed() ? streams() : 1); ++stream) {
      longest_ = std::max(longest_, block(stream).size());
    }
  }

  std::size_t piece() const { return piece_; }
  // Even an empty message has a first step.
  bool has(Step step) const { return step == 0 ? flow_.gives() : step * piece_ < longest_; }

  std::size_t slot_size(Step step) const {
    const auto count = static_cast<std::size_t>(streams());
    if (!indexed()) return count * std::min(piece_, longest_ - step * piece_);
    std::size_t size = count * sizeof(BlockEntry);
    for (Rank stream = 0; stream < streams(); ++stream) {
      size += piece_of(block(stream), step, piece_).size();
    }
    return size;
  }

  void post(Turn& turn, Step step) const {
    std::size_t offset = indexed() ? static_cast<std::size_t>(streams()) * sizeof(BlockEntry) : 0;
    for (Rank stream = 0; stream < streams(); ++stream) {
      const Payload whole = block(stream);
      if (indexed()) reinterpret_cast<BlockEntry*>(turn.slot())[stream] = {whole.size(), offset};
      const Payload piece = piece_of(whole, step, piece_);
      turn.fill(offset, piece);
      offset += piece.size();
    }
    turn.post(indexed() ? kUneven : longest_, piece_);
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
[[gnu::always_inline]] inline bool take_piece(Context& ctx, const Turn& turn, Rank source,
                                              Step step, std::size_t stream, const Payload& to) {
  const Cell& cell = turn.cell(source, step);
  const std::size_t start = step * cell.piece;
  std::size_t bytes = cell.bytes;
  std::size_t offset = stream * std::min<std::size_t>(cell.piece, bytes - start);
  if (bytes == kUneven) {
    const Payload listed = turn.read(source, cell, stream * sizeof(BlockEntry), sizeof(BlockEntry));
    const BlockEntry entry = *reinterpret_cast<const BlockEntry*>(listed.data());
    bytes = entry.bytes;
    offset = entry.offset;
  }
  if (bytes < to.size()) ctx.note_short_block(source);
  if (bytes > to.size()) bytes = truncate(ctx, source, bytes, to.size());
  const std::size_t size = std::min<std::size_t>(cell.piece, bytes - start);
  if (size != 0) to.write(start, {turn.read(source, cell, offset, size).data(), size});
  return start + size < bytes;
}

// The same for what a rank gives itself.
[[gnu::always_inline]] inline bool keep_piece(Context& ctx, const Payload& from, const Payload& to,
                                              Step step, std::size_t piece) {
  std::size_t bytes = from.size();
  if (bytes > to.size()) bytes = truncate(ctx, ctx.rank(), bytes, to.size());
  const std::size_t start = std::min(step * piece, bytes);
  const std::size_t size = std::min(piece, bytes - start);
  ctx.copy(from.slice(start, size), to.slice(start, size));
  return start + size < bytes;
}

template <Pattern kPattern>
Task move_in_steps(Context& ctx, const Call& call, Channel& channel, Stamp first) {
  Turn turn(ctx, call, channel, first);
  const Flow<kPattern> flow(ctx, call);
  const Packer<kPattern> packer(ctx, flow);
  const Rank rank = ctx.rank();
  std::bitset<kMaxRanks> unfinished;

  for (Step step = 0;; ++step) {
    if (packer.has(step)) {
      co_await turn.room(step, packer.slot_size(step));
      packer.post(turn, step);
    }
    bool more = packer.has(step + 1);
    if (flow.keeps()) more |= keep_piece(ctx, flow.to(rank), flow.from(rank), step, packer.piece());

    for (Rank source = flow.first_source(); source < flow.last_source(); ++source) {
      const auto bit = static_cast<std::size_t>(source);
      if (source == rank || (step != 0 && !unfinished[bit])) continue;
      co_await turn.posts(step, source, source + 1);
      const Rank stream = Flow<kPattern>::kPersonal ? rank - (source < rank ? 1 : 0) : 0;
      const bool continues =
          take_piece(ctx, turn, source, step, static_cast<std::size_t>(stream), flow.from(source));
      if (continues || step != 0) unfinished[bit] = continues;
      more |= continues;
    }
    if (step == 0 && !Flow<kPattern>::kFromRoot && !Flow<kPattern>::kToRoot) turn.met_everyone(0);
    if (!more) break;
    turn.finish(step);
  }
}

Task raise_flags(Context& ctx, const Call& call, Channel& channel, Stamp first) {
  Turn turn(ctx, call, channel, first);
  co_await turn.room(0, 0);
  turn.post(0, 0);
  co_await turn.posts(0, 0, ctx.size());
  turn.met_everyone(0);
}

}  // namespace

Task barrier_flags(Context& ctx, const Call& call) { return on_channel(ctx, call, raise_flags); }

template <Pattern kPattern>
Task move_through_slots(Context& ctx, const Call& call) {
  return on_channel(ctx, call, move_in_steps<kPattern>);
}

template Task move_through_slots<Pattern::bcast>(Context&, const Call&);
template Task move_through_slots<Pattern::gather>(Context&, const Call&);
template Task move_through_slots<Pattern::scatter>(Context&, const Call&);
template Task move_through_slots<Pattern::allgather>(Context&, const Call&);
template Task move_through_slots<Pattern::alltoall>(Context&, const Call&);

}  // namespace minimpi::shared
