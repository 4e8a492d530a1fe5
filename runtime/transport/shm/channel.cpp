#include "runtime/transport/shm/channel.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace minimpi::shm {
namespace {

constexpr std::size_t kShortestPackedPiece = 8 << 10;

std::uint32_t whole_lines(std::size_t size) {
  return static_cast<std::uint32_t>((size + kCacheLine - 1) & ~(kCacheLine - 1));
}

// Starts taking a line from the other core, so that a later write need not wait for it.
void prefetch_to_write(const void* line) { __builtin_prefetch(line, 1); }

// Merely reading a short body would leave its lines shared, and our reply would fetch them again.
void take_over(ConstBytes body) {
  for (std::size_t line = 0; line < body.size(); line += kCacheLine) prefetch_to_write(&body[line]);
}

}  // namespace

Channel::Channel(const Segment& segment, int own, int other)
    : in_(segment.lane(other, own)),
      out_(segment.lane(own, other)),
      shuttle_(segment.shuttle(own, other)),
      trays_(segment.trays(own, other)),
      our_mailbox_(segment.mailbox(own)),
      their_mailbox_(segment.mailbox(other)),
      slot_mask_(segment.slots_per_lane() - 1),
      byte_mask_(segment.bytes_per_lane() - 1),
      own_(own),
      other_(other),
      holds_shuttle_(own < other),
      newest_tray_(own < other ? 0 : 1) {
  whole_limit = kShortestPackedPiece;
}

bool Channel::write(const Frame& frame, const Payload& body, std::size_t& cursor) {
  if (!introduced_) [[unlikely]] {
    introduce();
  }
  const std::size_t size = body.size();
  if (uses_shuttle() && size <= Shuttle::kCapacity) {
    body.read(0, {shuttle_.body_of_size(size), size});
    publish(shuttle_.slot, frame);
    return true;
  }
  if (size > Slot::kInline) return write_pieces(frame, body, cursor);
  if (!has_room_up_to(written_.bytes)) return false;
  Slot& slot = next_outgoing();
  body.read(0, {slot.body.data(), size});
  publish(slot, frame);
  constexpr std::uint32_t kBeyondTheReader = 3;  // it polls the next slot, and fetches in pairs
  prefetch_to_write(&out_.slots[(written_.slots + kBeyondTheReader) & slot_mask_]);
  return true;
}

void Channel::introduce() {
  introduced_ = true;
  their_mailbox_.callers[own_ / 64].fetch_or(std::uint64_t{1} << (own_ % 64));
  their_mailbox_.caller_count.fetch_add(1);
}

bool Channel::write_pieces(const Frame& frame, const Payload& body, std::size_t& cursor) {
  if (cursor == 0) {
    const bool fits_tray = trays_held_ != 0 && body.size() <= byte_mask_ + 1;
    outgoing_tray_ = fits_tray ? newest_tray_ : Slot::Piece::kInRing;
    // memcpy is fastest when both ends are at the same place in a line, and both programs' buffers
    // usually are.
    const bool may_skew = body.contiguous() && body.size() + kCacheLine <= byte_mask_;
    outgoing_skew_ = may_skew ? reinterpret_cast<std::uintptr_t>(body.data()) % kCacheLine : 0;
  }
  const bool on_tray = outgoing_tray_ != Slot::Piece::kInRing;
  std::byte* const area = on_tray ? trays_[outgoing_tray_] : out_.bodies;
  const std::size_t longest = piece_size(body, on_tray);
  while (cursor < body.size()) {
    const auto size = static_cast<std::uint32_t>(std::min(longest, body.size() - cursor));
    std::uint32_t start =
        on_tray ? static_cast<std::uint32_t>(cursor + outgoing_skew_) : written_.bytes;
    const std::uint32_t to_end = byte_mask_ + 1 - (start & byte_mask_);
    if (size > to_end) start += to_end;  // a piece never wraps
    const std::uint32_t ring_end = on_tray ? written_.bytes : start + whole_lines(size);
    if (!has_room_up_to(ring_end)) return false;

    copier_.copy(body, cursor, {area + (start & byte_mask_), size});
    Slot& slot = next_outgoing();
    slot.piece = {outgoing_tray_, start, size};
    publish(slot, frame);
    if (on_tray && cursor == 0) {
      --trays_held_;
      newest_tray_ = 1 - outgoing_tray_;
    }
    written_.bytes = ring_end;
    populate_once_busy(out_, written_, out_populated_);
    cursor += size;
  }
  return true;
}

// A lane that has carried this much is likely to go all round its rings.
void Channel::populate_once_busy(const Lane& lane, Position so_far, bool& populated) const {
  constexpr std::uint32_t kBusy = 16 << 10;
  if (so_far.bytes < kBusy || std::exchange(populated, true)) return;
  os::populate({reinterpret_cast<std::byte*>(lane.slots), lane.bodies + byte_mask_ + 1});
}

// Short pieces let the two sides work at once; long ones have less overhead. Packing is slower
// than copying, so it gains from shorter ones.
std::size_t Channel::piece_size(const Payload& body, bool on_tray) const {
  if (on_tray && body.contiguous() && body.size() <= 32 << 10) return body.size();
  const std::size_t wanted =
      body.contiguous()
          ? std::clamp<std::size_t>(std::bit_floor(body.size() / 16), 16 << 10, 64 << 10)
          : std::clamp<std::size_t>(std::bit_floor(body.size() / 8), kShortestPackedPiece,
                                    64 << 10);
  return on_tray ? wanted : std::min<std::size_t>(wanted, (byte_mask_ + 1) / 4);
}

// Whether there is a free slot, and the body ring may be filled up to that position.
bool Channel::has_room_up_to(std::uint32_t byte_position) {
  const auto fits = [&] {
    return written_.slots - they_read_.slots <= slot_mask_ &&
           byte_position - they_read_.bytes <= byte_mask_ + 1;
  };
  if (fits()) return true;
  they_read_ = out_.read_so_far->load(std::memory_order_acquire);
  return fits();
}

void Channel::publish(Slot& slot, const Frame& frame) {
  slot.head = {static_cast<std::uint32_t>(frame.kind), slots_seen_, frame.size};
  slot.envelope = frame.envelope;
  ++slots_filled_;
  if (&slot == &shuttle_.slot) {
    holds_shuttle_ = false;
    slot.stamp.store(shuttle_stamp(written_.slots, own_ < other_), std::memory_order_release);
  } else {
    slot.stamp.store(++written_.slots, std::memory_order_release);
  }
  their_mailbox_.doorbell.ring();
}

void Channel::read(Protocol& protocol, Peer& peer) {
  // Asked after has_news(): had the shuttle been written before a ready slot, we see it by now.
  const bool by_shuttle = shuttle_is_due();
  const Slot& slot = by_shuttle ? shuttle_.slot : next_incoming();
  const Slot::Head head = slot.head;
  const Frame frame{static_cast<FrameKind>(head.kind), head.size, slot.envelope};
  if (frame.size <= Slot::kInline) {
    protocol.on_frame(peer, frame, {slot.body.data(), frame.size});
  } else if (by_shuttle && frame.size <= Shuttle::kCapacity) {
    const ConstBytes body{shuttle_.body.data(), frame.size};
    take_over(body);
    protocol.on_frame(peer, frame, body);
  } else {
    read_piece(protocol, peer, frame, slot.piece);
  }
  ++slots_seen_;
  taking_turns_ = head.seen == slots_filled_ % (1U << Slot::kSeenBits);
  holds_shuttle_ |= by_shuttle;
  read_.slots += by_shuttle ? 0 : 1;
  in_.read_so_far->store(read_, std::memory_order_release);
  their_mailbox_.doorbell.ring();  // it may be waiting for room
}

void Channel::read_piece(Protocol& protocol, Peer& peer, const Frame& frame, Slot::Piece piece) {
  const bool on_tray = piece.tray != Slot::Piece::kInRing;
  const std::byte* area = on_tray ? trays_[piece.tray] : in_.bodies;
  const ConstBytes bytes{area + (piece.position & byte_mask_), piece.size};
  if (on_tray && piece.position < kCacheLine) take_over(bytes.first(std::min(piece.size, 4096U)));
  if (peer.incoming.missing == 0) {
    protocol.on_frame(peer, frame, bytes);
  } else {
    protocol.on_body(peer, bytes);
  }
  if (!on_tray) {
    read_.bytes = piece.position + whole_lines(piece.size);
    populate_once_busy(in_, read_, in_populated_);
  } else if (peer.incoming.missing == 0) {
    ++trays_held_;
    newest_tray_ = piece.tray;
  }
}

bool Channel::read_remote(std::uint64_t address, Bytes out) {
  const int process = their_mailbox_.process;
  std::uint64_t token = 0;
  const Bytes token_bytes = std::as_writable_bytes(std::span(&token, 1));
  if (their_mailbox_.addresses_hidden ||
      !os::read_process_memory(process, their_mailbox_.token_address, token_bytes) ||
      token != their_mailbox_.token || !os::read_process_memory(process, address, out)) {
    return false;
  }
  // Only what we see after the copy can tell whether the offer stood throughout.
  std::atomic_thread_fence(std::memory_order_seq_cst);
  return !their_mailbox_.addresses_hidden;
}

}  // namespace minimpi::shm
