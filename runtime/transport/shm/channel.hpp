#pragma once

#include "runtime/copier.hpp"
#include "runtime/protocol/protocol.hpp"
#include "runtime/transport/shm/segment.hpp"

namespace minimpi::shm {

// Our end of the channel to one rank on this host.
//
// Each direction is a lane: a ring of slots, and a ring of bytes for bodies too long for a slot.
// Only the writer writes them, so a rank that dies can wedge nobody else. Slot number n is ready
// when its stamp is n + 1. The reader publishes how far it has come, and the writer looks at that
// only when it seems to have run out of room.
//
// The expensive thing is to write lines that the other core has just read. So a rank replies, when
// it can, through the lines that it has just read itself. Whoever last read one of these holds it,
// and may write it:
//
// - The shuttle, one more slot with a short body. Its stamp says which way it goes, and which slot
//   of that lane it comes before. When both sides send at once it only gets in the way, so it is
//   used while they take turns: when the last slot that came was written after all of ours had
//   been read.
// - Two trays, each of which carries one whole body. In an exchange the ranks swap them.
class Channel final : public Link {
 public:
  Channel(const Segment& segment, int own, int other);

  bool write(const Frame& frame, const Payload& body, std::size_t& cursor) override;
  bool read_remote(std::uint64_t address, Bytes out) override;
  void hide_addresses() override { our_mailbox_.addresses_hidden.exchange(true); }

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

  void introduce();
  bool write_pieces(const Frame& frame, const Payload& body, std::size_t& cursor);
  void populate_once_busy(const Lane& lane, Position so_far, bool& populated) const;
  std::size_t piece_size(const Payload& body, bool on_tray) const;
  bool uses_shuttle() const { return holds_shuttle_ && taking_turns_; }
  bool has_room_up_to(std::uint32_t byte_position);
  Slot& next_outgoing() const {
    return uses_shuttle() ? shuttle_.slot : out_.slots[written_.slots & slot_mask_];
  }
  void publish(Slot& slot, const Frame& frame);
  void read_piece(Protocol& protocol, Peer& peer, const Frame& frame, Slot::Piece piece);

  Lane in_;
  Lane out_;
  Shuttle& shuttle_;
  std::array<std::byte*, 2> trays_;
  Mailbox& our_mailbox_;
  Mailbox& their_mailbox_;
  std::uint32_t slot_mask_;
  std::uint32_t byte_mask_;
  Position read_{};
  Position written_{};
  Position they_read_{};  // as of our last look
  int own_;
  int other_;
  bool holds_shuttle_;
  std::uint32_t trays_held_ = 1;
  std::uint32_t newest_tray_;  // of those held; with both, the one that we read last
  std::uint32_t outgoing_tray_ = Slot::Piece::kInRing;
  std::uint32_t outgoing_skew_ = 0;  // where the body starts on that tray
  bool taking_turns_ = true;
  std::uint32_t slots_seen_ = 0;  // both count the shuttle too
  std::uint32_t slots_filled_ = 0;
  bool introduced_ = false;
  bool in_populated_ = false;
  bool out_populated_ = false;
  Copier copier_;
};

}  // namespace minimpi::shm
