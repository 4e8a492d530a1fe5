#include "runtime/shm/channel.hpp"

#include <algorithm>
#include <bit>

namespace minimpi::shm {
namespace {

constexpr std::size_t kShortestPackedPiece = 4 << 10;

std::uint32_t whole_lines(std::size_t size) {
  return static_cast<std::uint32_t>((size + kCacheLine - 1) & ~(kCacheLine - 1));
}

// Starts taking a line from the other core, so that a later write need not wait for it.
void prefetch_to_write(const void* line) { __builtin_prefetch(line, 1); }

}  // namespace

Channel::Channel(const Segment& segment, int own, int other)
    : in_(segment.lane(other, own)),
      out_(segment.lane(own, other)),
      shuttle_(segment.shuttle(own, other)),
      their_mailbox_(segment.mailbox(other)),
      slot_mask_(segment.slots_per_lane() - 1),
      byte_mask_(segment.bytes_per_lane() - 1),
      shuttle_limit_(std::min<std::size_t>(Shuttle::kCapacity, segment.bytes_per_lane() / 8)),
      own_(own),
      other_(other),
      holds_shuttle_(own < other) {
  whole_limit = kShortestPackedPiece;
}

bool Channel::write(const Frame& frame, const Payload& body, std::size_t& cursor) {
  if (!introduced_) [[unlikely]] {
    introduce();
  }
  const std::size_t size = body.size();
  if (holds_shuttle_ && taking_turns_ &&
      size <= (body.contiguous() ? shuttle_limit_ : whole_limit)) {
    holds_shuttle_ = false;
    body.read(0, {shuttle_.body_of_size(size), size});
    publish(shuttle_.slot, frame, shuttle_stamp(written_.slots, own_ < other_));
    return true;
  }
  return size <= Slot::kInline ? write_short(frame, body) : write_pieces(frame, body, cursor);
}

void Channel::introduce() {
  introduced_ = true;
  their_mailbox_.callers[own_ / 64].fetch_or(std::uint64_t{1} << (own_ % 64));
  their_mailbox_.caller_count.fetch_add(1);
}

bool Channel::write_short(const Frame& frame, const Payload& body) {
  if (!has_room_up_to(written_.bytes)) return false;
  Slot& slot = out_.slots[written_.slots & slot_mask_];
  body.read(0, {slot.body.data(), body.size()});
  publish(slot, frame, ++written_.slots);
  constexpr std::uint32_t kBeyondTheReader = 3;  // it polls the next slot, and fetches in pairs
  prefetch_to_write(&out_.slots[(written_.slots + kBeyondTheReader) & slot_mask_]);
  return true;
}

bool Channel::write_pieces(const Frame& frame, const Payload& body, std::size_t& cursor) {
  const std::size_t longest = piece_size(body);
  while (cursor < body.size()) {
    const auto size = static_cast<std::uint32_t>(std::min(longest, body.size() - cursor));
    std::uint32_t start = written_.bytes;
    const std::uint32_t to_end = byte_mask_ + 1 - (start & byte_mask_);
    if (size > to_end) start += to_end;  // a piece never wraps
    if (!has_room_up_to(start + size)) return false;

    const Bytes piece{out_.bodies + (start & byte_mask_), size};
    if (size < Copier::kShortestPiece) {
      body.read(cursor, piece);
    } else {
      (body.contiguous() ? plain_copier_ : packing_copier_).copy(body, cursor, piece);
    }
    Slot& slot = out_.slots[written_.slots & slot_mask_];
    slot.piece = {start, size};
    publish(slot, frame, ++written_.slots);
    written_.bytes = start + whole_lines(size);
    cursor += size;
  }
  return true;
}

// Short pieces let the two sides work at once; long ones have less overhead. Packing is slower
// than copying, so it gains from shorter ones.
std::size_t Channel::piece_size(const Payload& body) const {
  const std::size_t shortest = body.contiguous() ? 16 << 10 : kShortestPackedPiece;
  const std::size_t wanted =
      std::clamp<std::size_t>(std::bit_floor(body.size() / 8), shortest, 64 << 10);
  return std::min<std::size_t>(wanted, (byte_mask_ + 1) / 4);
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

void Channel::publish(Slot& slot, const Frame& frame, std::uint32_t stamp) {
  slot.head = {static_cast<std::uint32_t>(frame.kind), slots_seen_, frame.size};
  ++slots_filled_;
  slot.envelope = frame.envelope;
  slot.stamp.store(stamp, std::memory_order_release);
  their_mailbox_.doorbell.ring();
}

Frame Channel::take_frame(const Slot& slot) {
  const Slot::Head head = slot.head;
  ++slots_seen_;
  taking_turns_ = head.seen == slots_filled_ % (1U << Slot::kSeenBits);
  return {static_cast<FrameKind>(head.kind), head.size, slot.envelope};
}

void Channel::read(Protocol& protocol, Peer& peer) {
  // Asked after has_news(): had the shuttle been written before a ready slot, we see it by now.
  if (shuttle_is_due()) {
    const Frame frame = take_frame(shuttle_.slot);
    const std::byte* body = shuttle_.body_of_size(frame.size);
    // Merely reading the body would leave it shared, and our reply would have to fetch it again.
    const std::size_t prefetched = frame.size > Slot::kInline ? std::min(frame.size, 4096U) : 0;
    for (std::size_t line = 0; line < prefetched; line += kCacheLine)
      prefetch_to_write(body + line);
    protocol.on_frame(peer, frame, {body, frame.size});
    holds_shuttle_ = true;
    return;
  }

  const Slot& slot = next_incoming();
  const Frame frame = take_frame(slot);
  if (frame.size <= Slot::kInline) {
    protocol.on_frame(peer, frame, {slot.body.data(), frame.size});
  } else {
    const ConstBytes piece{in_.bodies + (slot.piece.position & byte_mask_), slot.piece.size};
    read_.bytes = slot.piece.position + whole_lines(piece.size());
    if (peer.incoming.missing == 0) {
      protocol.on_frame(peer, frame, piece);
    } else {
      protocol.on_body(peer, piece);
    }
  }
  ++read_.slots;
  in_.read_so_far->store(read_, std::memory_order_release);
  their_mailbox_.doorbell.ring();  // it may be waiting for room
}

bool Channel::read_remote(std::uint64_t address, Bytes out) {
  const int process = their_mailbox_.process;
  std::uint64_t token = 0;
  return os::read_process_memory(process, their_mailbox_.token_address,
                                 std::as_writable_bytes(std::span(&token, 1))) &&
         token == their_mailbox_.token && os::read_process_memory(process, address, out);
}

}  // namespace minimpi::shm
