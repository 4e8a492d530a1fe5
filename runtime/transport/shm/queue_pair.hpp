#pragma once

#include "runtime/protocol/protocol.hpp"
#include "runtime/support/copier.hpp"
#include "runtime/transport/shm/body_pool.hpp"
#include "runtime/transport/shm/remote_memory.hpp"

namespace minimpi::shm {

// Our end of the two queues between this rank and one other on its host.
//
// A queue is a ring of slots with one writer and one reader. Slot number n is ready when its stamp
// is n + 1. A body too long for its slot goes in pieces through the writer's pool. The reader
// publishes how far it has come, and the writer looks at that only when it seems to be out of room.
//
// A writer that fills its ring, or uses it often, moves on to the longer one of a BusyPair. That
// also has reply buffers. Writing a line that the other core has just read is expensive, so a rank
// replies through the lines that it has just read itself. Whoever read one last may write it:
//
// - The reply slot, with a short body. Its stamp says which way it goes, and which slot of that
//   ring it comes before. When both sides send at once it only gets in the way, so it is used while
//   they take turns: when the last slot that came was written after all of ours had been read.
// - Swap buffers, each of which carries one whole body. In an exchange the ranks swap them.
//   They are large, so only a rank's first few busy pairs get them.
class QueuePair final : public Link {
 public:
  // What all the queue pairs of a rank have in common.
  struct Common {
    const Segment& segment;
    int own;
    BodyPool pool;
    RemoteMemory remote_memory;
    Copier copier;
    bool uses_reply_buffers;
    bool prefetches;
    int busy_pairs = 0;
    int swapping_pairs = 0;
    std::uint32_t slots_written = 0;
  };

  QueuePair(Common& common, int other);

  bool try_write(const Frame& frame, const Payload& body, bool urgent) override;
  bool write(const Frame& frame, const Payload& body, std::size_t& cursor) override;

  std::uint64_t address_for_peer(ConstBytes bytes) const override {
    return common_.remote_memory.address_of(bytes);
  }
  bool prefers_remote_read(std::uint64_t address) const override {
    return RemoteMemory::is_in_heap(address);
  }
  bool read_remote(std::uint64_t address, Bytes out) override {
    return common_.remote_memory.read(their_mailbox_, address, out);
  }
  void hide_addresses() override { common_.remote_memory.hide_addresses(); }

  void cut() override;

  bool has_news() const { return ring_is_ready() || reply_is_due(); }
  // Hands the next slot to the protocol. Call only if has_news().
  void read(Protocol& protocol, Peer& peer);
  // Tells the peer whether we look at its queue unasked.
  void set_polled(bool polled) { in_.polled = polled; }

  // Says that we have more to write and have stopped trying, so that the peer rings us as it reads.
  void note_blocked();
  bool peer_is_blocked() const { return in_.writer_blocked.load(std::memory_order_relaxed); }
  bool peer_has_read_all() const { return out_.read_so_far.load().in_all == written_.in_all; }
  // Whether the peer has yet to read something that we wait for it to act on.
  bool peer_owes_answer() const {
    const std::uint32_t read = out_.read_so_far.load().in_all;
    return written_.in_all - asked_up_to_ < written_.in_all - read;
  }
  Mailbox& peer_mailbox() const { return their_mailbox_; }
  void on_peer_gone() { common_.pool.forget(pool_reader_); }

 private:
  struct Ring {
    Slot& at(std::uint32_t number) const { return slots[number & mask]; }

    Slot* slots;
    std::uint32_t mask;
  };

  bool ring_is_ready() const {
    return in_ring_.at(read_.in_ring).stamp.load(std::memory_order_acquire) == read_.in_ring + 1;
  }
  bool reply_is_due() const {
    return awaits_reply_slot_ && busy_->reply_slot.stamp.load(std::memory_order_acquire) ==
                                     reply_stamp(read_.in_ring, !lower_);
  }
  static std::uint32_t reply_stamp(std::uint32_t next_slot, bool upwards) {
    return (next_slot << 2) | (upwards ? 1 : 2);
  }
  bool uses_reply_slot() const {
    return may_use_reply_buffers_ && !awaits_reply_slot_ && taking_turns_;
  }

  bool has_free_slot();
  Slot& next_outgoing() const {
    return uses_reply_slot() ? busy_->reply_slot : out_ring_.at(written_.in_ring);
  }
  bool write_pieces(const Frame& frame, const Payload& body, std::size_t& cursor);
  std::size_t piece_size(const Payload& body) const;
  bool write_piece(const Frame& frame, const Payload& body, std::size_t offset, std::size_t size);
  void choose_swap_buffer(const Payload& body);
  void map_swap_buffers();
  void publish(Slot& slot, const Frame& frame);
  void alert_peer();
  void consider_long_ring();
  void move_to_long_ring();
  void map_busy_pair();
  void read_piece(Protocol& protocol, Peer& peer, const Frame& frame, Slot::Piece piece);

  Common& common_;
  Queue& in_;
  Queue& out_;
  Mailbox& their_mailbox_;
  Ring in_ring_;
  Ring out_ring_;
  Position read_{};
  Position written_{};
  std::uint32_t they_read_ = 0;    // of the ring, as of our last look
  std::uint32_t asked_up_to_ = 0;  // the last slot whose frame needs an answer
  int other_;
  bool lower_;
  bool noted_blocked_ = false;

  BusyPair* busy_ = nullptr;
  bool writes_long_ring_ = false;
  bool may_use_reply_buffers_ = false;
  bool awaits_reply_slot_ = false;  // the peer holds it
  bool taking_turns_ = true;
  // The swap buffers that we hold, with the one that we read last on top.
  std::array<std::uint8_t, kSwapBuffers> swap_stack_;
  std::uint32_t swap_buffers_held_ = kSwapBuffers / 2;
  std::optional<std::uint32_t> outgoing_swap_position_;  // of the body being written
  std::uint32_t rank_total_at_last_look_ = 0;
  os::Mapping busy_mapping_;
  os::Mapping swap_mapping_;

  BodyPool::Reader pool_reader_;
};

}  // namespace minimpi::shm
