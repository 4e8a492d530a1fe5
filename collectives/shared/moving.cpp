// The collectives that only move data, and the barrier, which moves none. Every rank reads straight
// from the slots of those that it needs, so a short call takes one round whatever the rank count.
// When ranks outnumber CPUs that is one context switch each, where a tree would take log P.

#include <bitset>

#include "collectives/shared/algorithms.hpp"
#include "collectives/shared/dispatch.hpp"

namespace minimpi::shared {
namespace {

// A payload for each rank: listed, cut evenly from a whole, or the same for all.
class PerRank {
 public:
  PerRank() = default;
  explicit PerRank(const Payload& common) : whole_(&common), size_(common.size()) {}
  PerRank(const Payload& whole, std::span<const Payload> listed, Rank ranks)
      : whole_(&whole), listed_(listed.data()) {
    size_ = stride_ = whole.size() / static_cast<std::size_t>(ranks);
  }

  bool exists() const { return whole_ != nullptr; }
  bool even() const { return listed_ == nullptr; }
  Payload operator[](Rank rank) const {
    return even() ? whole_->slice(static_cast<std::size_t>(rank) * stride_, size_) : listed_[rank];
  }

 private:
  const Payload* whole_ = nullptr;
  const Payload* listed_ = nullptr;
  std::size_t size_ = 0;
  std::size_t stride_ = 0;
};

// What one rank gives and takes.
struct Flow {
  void describe(const Call& call, Rank rank, Rank size);

  PerRank out;
  bool personal = false;  // each rank gets a block of its own
  PerRank in;
  Rank first_source = 0;
  Rank last_source = 0;
  Payload common;
  // What the rank gives itself.
  Payload own_from;
  Payload own_to;
};

void Flow::describe(const Call& call, Rank rank, Rank size) {
  const bool root = rank == call.root;
  const auto take_from_all = [&] {
    in = {call.recv, call.recv_blocks, size};
    last_source = size;
  };
  const auto take_from_root = [&] {
    in = PerRank(call.recv);
    first_source = call.root;
    last_source = call.root + 1;
  };
  const auto keep = [&](const Payload& from, const Payload& to) {
    if (call.in_place) return;
    own_from = from;
    own_to = to;
  };

  switch (call.kind) {
    case Collective::bcast:
      if (!root) return take_from_root();
      out = PerRank(call.recv);
      return;
    case Collective::gather:
    case Collective::gatherv:
      if (!root) {
        out = PerRank(call.send);
        return;
      }
      take_from_all();
      return keep(call.send, in[rank]);
    case Collective::scatter:
    case Collective::scatterv:
      personal = true;
      if (!root) return take_from_root();
      out = {call.send, call.send_blocks, size};
      return keep(out[rank], call.recv);
    case Collective::allgather:
    case Collective::allgatherv:
      take_from_all();
      common = call.in_place ? in[rank] : call.send;
      out = PerRank(common);
      return keep(call.send, in[rank]);
    default:
      personal = true;
      take_from_all();
      out = call.in_place ? in : PerRank(call.send, call.send_blocks, size);
      return keep(out[rank], in[rank]);
  }
}

// A slot of personal blocks holds a piece for each rank but its writer, in rank order. If their
// blocks may differ in size, the cell says kUneven and the slot begins with an entry for each.
constexpr std::uint64_t kUneven = UINT64_MAX;
struct BlockEntry {
  std::uint64_t bytes : 44;
  std::uint64_t offset : 20;
};

// Cuts what a rank gives into slots.
class Packer {
 public:
  Packer(const Context& ctx, const Flow& flow)
      : out_(flow.out),
        rank_(ctx.rank()),
        streams_(flow.personal ? ctx.size() - 1 : 1),
        piece_(piece_size(ctx, streams_)),
        indexed_(streams_ > 1 && !flow.out.even()) {
    if (!out_.exists()) return;
    for (Rank stream = 0; stream < (indexed_ ? streams_ : 1); ++stream) {
      longest_ = std::max(longest_, block(stream).size());
    }
  }

  std::size_t piece() const { return piece_; }
  // Even an empty message has a first step.
  bool has(Step step) const { return out_.exists() && (step == 0 || step * piece_ < longest_); }

  std::size_t slot_size(Step step) const {
    const auto streams = static_cast<std::size_t>(streams_);
    if (!indexed_) return streams * std::min(piece_, longest_ - step * piece_);
    std::size_t size = streams * sizeof(BlockEntry);
    for (Rank stream = 0; stream < streams_; ++stream) {
      size += piece_of(block(stream), step, piece_).size();
    }
    return size;
  }

  void post(Turn& turn, Step step) const {
    std::byte* slot = turn.slot();
    std::size_t offset = indexed_ ? static_cast<std::size_t>(streams_) * sizeof(BlockEntry) : 0;
    for (Rank stream = 0; stream < streams_; ++stream) {
      const Payload whole = block(stream);
      if (indexed_) reinterpret_cast<BlockEntry*>(slot)[stream] = {whole.size(), offset};
      const Payload piece = piece_of(whole, step, piece_);
      if (piece.size() != 0) piece.read(0, {slot + offset, piece.size()});
      offset += piece.size();
    }
    turn.post(indexed_ ? kUneven : longest_, piece_);
  }

 private:
  Payload block(Rank stream) const { return out_[stream < rank_ ? stream : stream + 1]; }

  const PerRank& out_;
  Rank rank_;
  Rank streams_;
  std::size_t piece_;
  bool indexed_;
  std::size_t longest_ = 0;
};

[[gnu::cold, gnu::noinline]] void note_truncation(Context& ctx, Rank source, std::size_t bytes,
                                                  std::size_t room) {
  ctx.fail_later(std::make_exception_ptr(Error(
      Fault::truncated,
      fmt::format("rank {} sent {} bytes, and the receive buffer holds {}", source, bytes, room))));
}

// Takes this rank's piece from a posted slot, and returns whether there are more to come.
bool take_piece(Context& ctx, const Turn& turn, const Flow& flow, Rank source, Step step) {
  const Cell& cell = turn.cell(source, step);
  const auto stream =
      static_cast<std::size_t>(flow.personal ? ctx.rank() - (source < ctx.rank() ? 1 : 0) : 0);
  const std::size_t start = step * cell.piece;
  std::size_t bytes = cell.bytes;
  std::size_t offset = stream * std::min<std::size_t>(cell.piece, bytes - start);
  if (bytes == kUneven) {
    const Payload listed = turn.read(source, step, stream * sizeof(BlockEntry), sizeof(BlockEntry));
    const BlockEntry entry = *reinterpret_cast<const BlockEntry*>(listed.data());
    bytes = entry.bytes;
    offset = entry.offset;
  }

  const Payload to = flow.in[source];
  if (bytes > to.size()) [[unlikely]] {
    note_truncation(ctx, source, bytes, to.size());
    bytes = to.size();
  }
  const std::size_t size = std::min<std::size_t>(cell.piece, bytes - start);
  if (size != 0) to.write(start, {turn.read(source, step, offset, size).data(), size});
  return start + size < bytes;
}

Task move_in_steps(Context& ctx, const Call& call, Channel& channel, Stamp first) {
  Turn turn(ctx, call, channel, first);
  Flow flow;
  flow.describe(call, ctx.rank(), ctx.size());
  const Packer packer(ctx, flow);
  if (flow.own_from.size() > flow.own_to.size()) [[unlikely]] {
    note_truncation(ctx, ctx.rank(), flow.own_from.size(), flow.own_to.size());
    flow.own_from = flow.own_from.slice(0, flow.own_to.size());
  }

  std::bitset<kMaxRanks> drained;
  for (Step step = 0;; ++step) {
    if (packer.has(step)) {
      co_await turn.room(step, packer.slot_size(step));
      packer.post(turn, step);
    }
    // The rank's own piece, while the others are on their way.
    if (const Payload own = piece_of(flow.own_from, step, packer.piece()); own.size() != 0) {
      ctx.copy(own, flow.own_to.slice(step * packer.piece(), own.size()));
    }
    bool more = packer.has(step + 1) || (step + 1) * packer.piece() < flow.own_from.size();

    for (Rank source = flow.first_source; source < flow.last_source; ++source) {
      if (source == ctx.rank() || drained[static_cast<std::size_t>(source)]) continue;
      co_await turn.posts(step, source, source + 1);
      const bool continues = take_piece(ctx, turn, flow, source, step);
      drained[static_cast<std::size_t>(source)] = !continues;
      more = more || continues;
    }
    if (!more) break;
    turn.finish(step);
  }
}

Task raise_flags(Context& ctx, const Call& call, Channel& channel, Stamp first) {
  Turn turn(ctx, call, channel, first);
  co_await turn.room(0, 0);
  turn.post(0, 0);
  co_await turn.posts(0, 0, ctx.size());
}

}  // namespace

Task barrier_flags(Context& ctx, const Call& call) { return on_channel(ctx, call, raise_flags); }

Task move_through_slots(Context& ctx, const Call& call) {
  return on_channel(ctx, call, move_in_steps);
}

}  // namespace minimpi::shared
