#include "runtime/transport/shm/queue_pair.hpp"

#include <algorithm>
#include <bit>
#include <numeric>
#include <utility>

namespace minimpi::shm {
namespace {

using Place = Slot::Piece::Place;

// Merely reading a short body would leave its lines shared, and our reply would fetch them again.
void take_lines_for_writing(ConstBytes body) {
  for (std::size_t line = 0; line < body.size(); line += kCacheLine) {
    __builtin_prefetch(&body[line], 1);
  }
}

template <std::size_t kSlots>
constexpr std::uint32_t mask_of(const std::array<Slot, kSlots>& /*ring*/) {
  return kSlots - 1;
}

}  // namespace

QueuePair::QueuePair(Common& common, int other)
    : common_(common),
      in_(common.segment.queue(other, common.own)),
      out_(common.segment.queue(common.own, other)),
      their_mailbox_(common.segment.mailbox(other)),
      in_ring_{in_.ring.data(), mask_of(in_.ring)},
      out_ring_{out_.ring.data(), mask_of(out_.ring)},
      other_(other),
      lower_(common.own < other),
      pool_reader_(out_.read_so_far) {
  std::iota(swap_stack_.begin(), swap_stack_.end(), lower_ ? 0 : kSwapBuffers / 2);
}

bool QueuePair::try_write(const Frame& frame, const Payload& body, bool /*urgent*/) {
  if (!writes_long_ring_) [[unlikely]] {
    consider_long_ring();
  }
  const std::size_t size = body.size();
  if (uses_reply_slot() && size <= BusyPair::kReplyBody) {
    Slot& slot = busy_->reply_slot;
    body.read(0, {size <= Slot::kInline ? slot.body.data() : busy_->reply_body.data(), size});
    publish(slot, frame);
    return true;
  }
  if (size > Slot::kInline) {
    choose_swap_buffer(body);
    return size <= piece_size(body) && write_piece(frame, body, 0, size);
  }
  if (!has_free_slot()) return false;
  Slot& slot = out_ring_.at(written_.in_ring);
  body.read(0, {slot.body.data(), size});
  publish(slot, frame);
  // Starts taking a line for a later slot, if the reader is done with it. The reader is polling the
  // next one, and fetches lines in pairs.
  constexpr std::uint32_t kBeyondTheReader = 3;
  if (common_.prefetches && written_.in_ring - they_read_ < out_ring_.mask - kBeyondTheReader) {
    __builtin_prefetch(&out_ring_.at(written_.in_ring + kBeyondTheReader), 1);
  }
  return true;
}

// Short pieces let the two sides work at once; long ones have less overhead. Packing is slower
// than copying, so it gains from shorter ones.
std::size_t QueuePair::piece_size(const Payload& body) const {
  const std::size_t size = body.size();
  const std::size_t longest = outgoing_swap_position_ ? 64 << 10 : kChunkSize;
  if (!body.contiguous())
    return std::clamp<std::size_t>(std::bit_floor(size / 8), 8 << 10, longest);
  if (outgoing_swap_position_ && size <= 32 << 10) return size;
  return std::clamp<std::size_t>(std::bit_floor(size / 16), 16 << 10, longest);
}

// Decides where the next body goes. The buffer is ours until its first piece has left.
void QueuePair::choose_swap_buffer(const Payload& body) {
  constexpr int kMostSwappingPairs = 8;
  outgoing_swap_position_.reset();
  if (!may_use_reply_buffers_ || swap_buffers_held_ == 0) return;
  if (swap_mapping_.size() == 0) [[unlikely]] {
    if (common_.swapping_pairs >= kMostSwappingPairs) return;
    try {
      map_swap_buffers();
    } catch (const Error&) {
      return;  // the pool will do
    }
  }
  // memcpy is fastest when both ends are at the same place in a line, and both programs' buffers
  // usually are.
  const std::size_t skew =
      body.contiguous() ? reinterpret_cast<std::uintptr_t>(body.data()) % kCacheLine : 0;
  outgoing_swap_position_ = swap_stack_[swap_buffers_held_ - 1] * kSwapBufferSize + skew;
}

void QueuePair::map_swap_buffers() {
  swap_mapping_ = common_.segment.map_swap_buffers(common_.own, other_);
  ++common_.swapping_pairs;
}

bool QueuePair::write(const Frame& frame, const Payload& body, std::size_t& cursor) {
  const bool finished = (cursor == 0 && try_write(frame, body, true)) ||
                        (body.size() > Slot::kInline && write_pieces(frame, body, cursor));
  if (finished && std::exchange(noted_blocked_, false)) {
    out_.writer_blocked.store(false, std::memory_order_relaxed);
  }
  return finished;
}

bool QueuePair::write_pieces(const Frame& frame, const Payload& body, std::size_t& cursor) {
  const std::size_t longest = piece_size(body);
  while (cursor < body.size()) {
    std::size_t size = std::min(longest, body.size() - cursor);
    if (!write_piece(frame, body, cursor, size)) {
      // A reader that has nothing of ours to read must not depend on those who hold the pool.
      if (outgoing_swap_position_ || !peer_has_read_all() || !has_free_slot()) return false;
      size = std::min(size, out_.spare.size());
      body.read(cursor, {out_.spare.data(), size});
      Slot& slot = out_ring_.at(written_.in_ring);
      slot.piece = {Place::spare, 0, static_cast<std::uint32_t>(size)};
      publish(slot, frame);
    }
    cursor += size;
  }
  return true;
}

bool QueuePair::write_piece(const Frame& frame, const Payload& body, std::size_t offset,
                            std::size_t size) {
  if (!has_free_slot()) return false;
  Slot::Piece piece{Place::swap_buffer, 0, static_cast<std::uint32_t>(size)};
  std::byte* room = nullptr;
  if (outgoing_swap_position_) {
    piece.position = static_cast<std::uint32_t>(*outgoing_swap_position_ + offset);
    room = swap_mapping_.data() + piece.position;
  } else {
    const bool may_grow = writes_long_ring_ || body.size() > kChunkSize / 2;
    const auto position = common_.pool.take(pool_reader_, size, written_.in_all + 1, may_grow);
    if (!position) return false;
    piece.place = Place::pool;
    piece.position = *position;
    room = common_.segment.in_pool(common_.own, *position);
  }
  common_.copier.copy(body, offset, {room, size});
  // In the reply slot, a frame this short would be taken for one whose body lies beside it.
  Slot& slot = frame.size > BusyPair::kReplyBody ? next_outgoing() : out_ring_.at(written_.in_ring);
  slot.piece = piece;
  publish(slot, frame);
  if (outgoing_swap_position_ && offset == 0) --swap_buffers_held_;
  return true;
}

// The last slot of a ring is kept for the notice that we have moved to the long one.
bool QueuePair::has_free_slot() {
  if (written_.in_ring - they_read_ < out_ring_.mask) return true;
  they_read_ = out_.read_so_far.load(std::memory_order_acquire).in_ring;
  if (written_.in_ring - they_read_ < out_ring_.mask) return true;
  if (writes_long_ring_) return false;
  move_to_long_ring();
  return writes_long_ring_;
}

void QueuePair::publish(Slot& slot, const Frame& frame) {
  slot.head = {static_cast<std::uint32_t>(frame.kind), read_.in_all, frame.size};
  slot.envelope = frame.envelope;
  ++written_.in_all;
  ++common_.slots_written;
  if (needs_answer(frame.kind)) asked_up_to_ = written_.in_all;
  if (busy_ != nullptr && &slot == &busy_->reply_slot) {
    awaits_reply_slot_ = true;
    slot.stamp.store(reply_stamp(written_.in_ring, lower_), std::memory_order_release);
  } else {
    slot.stamp.store(++written_.in_ring, std::memory_order_release);
  }
  alert_peer();
}

// As with the doorbell, no fence keeps our look at `polled` behind what we wrote. So a reader goes
// on polling for a while after it has cleared the flag.
inline void QueuePair::alert_peer() {
  std::atomic_signal_fence(std::memory_order_seq_cst);
  if (!out_.polled.load(std::memory_order_relaxed)) [[unlikely]] {
    their_mailbox_.writers[common_.own / 64].fetch_or(std::uint64_t{1} << (common_.own % 64));
    their_mailbox_.writers_summary.fetch_or(1U << (common_.own / 64));
  }
  their_mailbox_.presence.doorbell.ring();
}

void QueuePair::cut() {
  out_.cut = true;
  common_.segment.mailbox(common_.own).has_cut_a_queue = true;
  ++common_.segment.header().departures;
}

void QueuePair::note_blocked() {
  if (std::exchange(noted_blocked_, true)) return;
  out_.writer_blocked = true;
  alert_peer();
}

// A peer is busy if it gets a good share of this rank's slots, which in an all-to-all none does.
void QueuePair::consider_long_ring() {
  constexpr std::uint32_t kSlotsBetweenLooks = 16;
  constexpr std::uint32_t kMostNeighbours = 32;
  if (busy_ != nullptr) return move_to_long_ring();
  if (written_.in_all == 0) rank_total_at_last_look_ = common_.slots_written;
  if (written_.in_all % kSlotsBetweenLooks != kSlotsBetweenLooks - 1) return;
  const std::uint32_t before = std::exchange(rank_total_at_last_look_, common_.slots_written);
  const std::uint32_t to_all = common_.slots_written - before;
  if (to_all != 0 && to_all <= kSlotsBetweenLooks * kMostNeighbours) move_to_long_ring();
}

void QueuePair::move_to_long_ring() {
  constexpr int kMostBusyPairs = 64;
  if (busy_ == nullptr && common_.busy_pairs >= kMostBusyPairs) return;
  try {
    map_busy_pair();
  } catch (const Error&) {
    return;  // the short ring will do
  }
  publish(out_ring_.at(written_.in_ring), Frame::about(FrameKind::setup, 0));
  auto& ring = busy_->rings[lower_ ? 0 : 1];
  out_ring_ = {ring.data(), mask_of(ring)};
  writes_long_ring_ = true;
  may_use_reply_buffers_ = common_.uses_reply_buffers;
}

void QueuePair::map_busy_pair() {
  if (busy_ != nullptr) return;
  busy_mapping_ = common_.segment.map_busy_pair(common_.own, other_);
  busy_ = reinterpret_cast<BusyPair*>(busy_mapping_.data());
  awaits_reply_slot_ = !lower_;
  ++common_.busy_pairs;
}

void QueuePair::read(Protocol& protocol, Peer& peer) {
  // Asked after has_news(): had the reply slot been written before a ready slot, we see it by now.
  const bool is_reply = reply_is_due();
  const Slot& slot = is_reply ? busy_->reply_slot : in_ring_.at(read_.in_ring);
  const Slot::Head head = slot.head;
  const Frame frame = Frame::of(static_cast<FrameKind>(head.kind), slot.envelope, head.size);
  if (frame.kind == FrameKind::setup) [[unlikely]] {
    map_busy_pair();
    auto& ring = busy_->rings[lower_ ? 1 : 0];
    in_ring_ = {ring.data(), mask_of(ring)};
  } else if (frame.size <= Slot::kInline) {
    protocol.on_frame(peer, frame, {slot.body.data(), frame.size});
  } else if (is_reply && frame.size <= BusyPair::kReplyBody) {
    const ConstBytes body{busy_->reply_body.data(), frame.size};
    take_lines_for_writing(body);
    protocol.on_frame(peer, frame, body);
  } else {
    read_piece(protocol, peer, frame, slot.piece);
  }
  taking_turns_ = head.seen == written_.in_all % (1U << Slot::kSeenBits);
  if (is_reply) awaits_reply_slot_ = false;
  read_ = {read_.in_ring + (is_reply ? 0 : 1), read_.in_all + 1};
  in_.read_so_far.store(read_, std::memory_order_release);
  std::atomic_signal_fence(std::memory_order_seq_cst);
  if (peer_is_blocked()) their_mailbox_.presence.doorbell.ring();
}

void QueuePair::read_piece(Protocol& protocol, Peer& peer, const Frame& frame, Slot::Piece piece) {
  const bool swapped = piece.place == Place::swap_buffer;
  if (swapped && swap_mapping_.size() == 0) map_swap_buffers();
  const std::byte* start = swapped ? swap_mapping_.data() + piece.position
                           : piece.place == Place::pool
                               ? common_.segment.in_pool(other_, piece.position)
                               : in_.spare.data();
  const ConstBytes bytes{start, piece.size};
  if (swapped && peer.incoming.missing == 0) {
    take_lines_for_writing(bytes.first(std::min(piece.size, 4096U)));
  }
  if (peer.incoming.missing == 0) {
    protocol.on_frame(peer, frame, bytes);
  } else {
    protocol.on_body(peer, bytes);
  }
  if (!swapped || peer.incoming.missing != 0 || peer.fate != Fault::none) return;
  swap_stack_[swap_buffers_held_++] = static_cast<std::uint8_t>(piece.position / kSwapBufferSize);
}

}  // namespace minimpi::shm
