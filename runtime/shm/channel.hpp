#pragma once

#include "runtime/protocol/protocol.hpp"
#include "runtime/shm/copier.hpp"
#include "runtime/shm/segment.hpp"

namespace minimpi::shm {

// Our end of the channel to one rank on this host.
//
// Each direction is a lane: a ring of slots, and a ring of bytes for bodies too long for a slot.
// Only the writer writes them, so a rank that dies can wedge nobody else. Slot number n is ready
// when its stamp is n + 1. The reader publishes how far it has come, and the writer looks at that
// only when it seems to have run out of room.
//
// The shuttle is one more slot, for both directions. Whoever read it last holds it, and may write
// it. A reply through it uses cache lines that its core already owns, which saves a trip between
// the cores. Its stamp says which way it goes, and which slot of that lane it comes before. When
// both sides send at once it only gets in the way, so it is used while the two are taking turns:
// when the last frame that came was written after all of ours had been read.
class Channel final : public Link {
 public:
  Channel(const Segment& segment, int own, int other);

  bool write(const Frame& frame, const Payload& body, std::size_t& cursor) override;
  bool read_remote(std::uint64_t address, Bytes out) override;

  bool has_news() const { return lane_is_ready() || shuttle_is_due(); }
  // Hands the next slot to the protocol. Call only if has_news().
  void read(Protocol& protocol, Peer& peer);

 private:
  Slot& next_incoming() const { return in_.slots[read_.slots & slot_mask_]; }
  bool lane_is_ready() const {
    return next_incoming().stamp.load(std::memory_order_acquire) == read_.slots + 1;
  }
  bool shuttle_is_due() const {
    return !holds_shuttle_ && shuttle_.slot.stamp.load(std::memory_order_acquire) ==
                                  shuttle_stamp(read_.slots, own_ > other_);
  }
  static std::uint32_t shuttle_stamp(std::uint32_t next_slot, bool upwards) {
    return (next_slot << 2) | (upwards ? 1 : 2);
  }

  Frame take_frame(const Slot& slot);
  void introduce();
  bool write_short(const Frame& frame, const Payload& body);
  bool write_pieces(const Frame& frame, const Payload& body, std::size_t& cursor);
  bool has_room_up_to(std::uint32_t byte_position);
  void publish(Slot& slot, const Frame& frame, std::uint32_t stamp);
  std::size_t piece_size(const Payload& body) const;

  Lane in_;
  Lane out_;
  Shuttle& shuttle_;
  Mailbox& their_mailbox_;
  std::uint32_t slot_mask_;
  std::uint32_t byte_mask_;
  std::size_t shuttle_limit_;
  Position read_{};
  Position written_{};
  Position they_read_{};  // as of our last look
  int own_;
  int other_;
  bool holds_shuttle_;
  bool taking_turns_ = true;
  std::uint32_t slots_seen_ = 0;  // both count the shuttle too
  std::uint32_t slots_filled_ = 0;
  bool introduced_ = false;
  Copier plain_copier_;
  Copier packing_copier_;
};

}  // namespace minimpi::shm
