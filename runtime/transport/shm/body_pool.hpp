#pragma once

#include <optional>

#include "runtime/support/list.hpp"
#include "runtime/transport/shm/segment.hpp"

namespace minimpi::shm {

// Where a rank puts the bodies that are too long for a slot, whoever they are for. So its memory
// depends on how much it has in flight, not on how many ranks it talks to.
//
// Bodies are laid one after another into the current chunk. A chunk is free again when all the
// readers with a body in it have read that far. Only the owner writes here, and this record is
// private, so a reader that dies can corrupt nothing.
class BodyPool {
 public:
  // The chunks that hold bodies for one reader.
  class Reader : public Hook<Reader> {
   public:
    explicit Reader(const std::atomic<Position>& read_so_far) : read_so_far_(read_so_far) {}

   private:
    friend BodyPool;
    const std::atomic<Position>& read_so_far_;
    std::uint64_t chunks_ = 0;                      // a bit for each
    std::array<std::uint32_t, kChunks> free_at_{};  // the position that it must have reached
  };

  BodyPool(const Segment& segment, int owner) : segment_(segment), owner_(owner) {}

  // Room for `size` bytes, until the reader has read `slots` slots; or nothing, for now. Unless it
  // `may_grow`, the pool keeps to the few chunks that it usually cycles through.
  std::optional<std::uint32_t> take(Reader& reader, std::size_t size, std::uint32_t slots,
                                    bool may_grow) {
    const bool at_hand = used_ + size <= kChunkSize && (reader.chunks_ >> current_ & 1) != 0;
    if (!at_hand && !make_room(reader, size, may_grow)) return std::nullopt;
    reader.free_at_[current_] = slots;
    const std::uint32_t position = current_ * kChunkSize + used_;
    used_ += static_cast<std::uint32_t>((size + kCacheLine - 1) & -kCacheLine);
    return position;
  }

  // After a take() has failed, readers are not asked again until this is called.
  void allow_retry() { exhausted_ = false; }
  // Frees the chunks of a reader that has gone.
  void forget(Reader& reader) { release(reader, reader.chunks_); }

 private:
  bool make_room(Reader& reader, std::size_t size, bool may_grow);
  bool has_fair_share_left(const Reader& reader) const;
  void reclaim();
  void release(Reader& reader, std::uint64_t chunks);

  const Segment& segment_;
  int owner_;
  std::uint32_t current_ = 0;
  std::uint32_t used_ = 0;  // of the current chunk
  std::uint64_t free_ = ~std::uint64_t{0};
  std::uint64_t touched_ = 1;
  bool exhausted_ = false;
  std::array<std::uint16_t, kChunks> reader_counts_{};
  List<Reader> readers_;  // those that hold a chunk
};

}  // namespace minimpi::shm
