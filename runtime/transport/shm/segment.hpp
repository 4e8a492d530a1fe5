#pragma once

#include <array>
#include <atomic>

#include "runtime/os/memory.hpp"
#include "runtime/progress/doorbell.hpp"
#include "runtime/protocol/frame.hpp"

// The memory that the ranks of one host share: a mailbox and a board for each rank, and a channel
// for each pair. Ranks are numbered from 0 within the host. All of it starts as zeroes.
namespace minimpi::shm {

inline constexpr std::size_t kCacheLine = 64;
// Processors fetch lines in pairs, so what different cores write stays this far apart.
inline constexpr std::size_t kApart = 128;
inline constexpr int kMostRanks = 1024;

// Where a waiting rank last was: see Spreader.
struct alignas(8) Seat {
  int cpu;
  std::uint32_t waits;
};

struct Mailbox {
  alignas(kApart) Doorbell doorbell;

  // A bit for each rank that has written to this one. Only their channels are polled, so the rest
  // are never touched and cost no memory. The count goes up after each new bit.
  alignas(kApart) std::atomic<std::uint32_t> caller_count;
  std::array<std::atomic<std::uint64_t>, kMostRanks / 64> callers;

  alignas(kApart) std::atomic<Seat> seat;

  alignas(kApart) os::Lifeline lifeline;
  std::atomic<bool> left_in_order;
  // For cross-process reads. A process id may mean another process in another namespace, so a
  // reader first checks that it finds the token at that address.
  int process;
  std::uint64_t token;
  std::uint64_t token_address;
  std::atomic<bool> addresses_hidden;
  std::atomic<std::uint64_t> heap_claimed;
};

// One cache line, so that a short message costs one transfer between cores.
struct alignas(kCacheLine) Slot {
  static constexpr std::size_t kInline = 40;

  static constexpr unsigned kSeenBits = 7;

  struct Head {
    std::uint32_t kind : 4;
    std::uint32_t seen : kSeenBits;  // how many of the reader's slots the writer had read
    std::uint32_t size : 21;
  };

  // Where a piece of a longer body lies.
  struct Piece {
    static constexpr std::uint32_t kInRing = 2;

    std::uint32_t tray;  // 0 or 1, or kInRing for the lane's ring of bodies
    std::uint32_t position;
    std::uint32_t size;
  };

  std::atomic<std::uint32_t> stamp;  // written last; says that the rest is ready
  Head head;
  Envelope envelope;
  union {
    std::array<std::byte, kInline> body;
    Piece piece;
  };
};
static_assert(sizeof(Slot) == kCacheLine);

// How far a lane's reader has come. Both count up for ever and wrap.
struct alignas(8) Position {
  std::uint32_t slots;
  std::uint32_t bytes;
};

// One direction of a channel, with one writer and one reader.
struct Lane {
  std::atomic<Position>* read_so_far;
  Slot* slots;
  std::byte* bodies;
};

// A slot with room for a short body beside it, where the processor's prefetcher will find it.
struct Shuttle {
  static constexpr std::size_t kCapacity = 2048;

  std::byte* body_of_size(std::size_t size) {
    return size <= Slot::kInline ? slot.body.data() : body.data();
  }

  alignas(kApart) Slot slot;
  alignas(kApart) std::array<std::byte, kCapacity> body;
};

class Segment {
 public:
  static std::size_t size_for(int ranks);

  Segment(const os::Descriptor& memory, int ranks);

  // Both are powers of two. They shrink as ranks grow, so that a rank's share stays near 8 MiB.
  std::uint32_t slots_per_lane() const { return plan_.slots_per_lane; }
  std::uint32_t bytes_per_lane() const { return plan_.bytes_per_lane; }

  Mailbox& mailbox(int rank) const { return reinterpret_cast<Mailbox*>(mapping_.data())[rank]; }
  Lane lane(int writer, int reader) const;
  // What both directions of a channel take turns in; see channel.hpp. A tray is as long as a ring.
  Shuttle& shuttle(int one, int other) const;
  std::array<std::byte*, 2> trays(int one, int other) const;

 private:
  struct Plan {
    explicit Plan(int ranks);

    std::uint32_t slots_per_lane;
    std::uint32_t bytes_per_lane;
    std::size_t lane_size;
    std::size_t channel_size;
    std::size_t channels_start;
    std::size_t total;
  };

  std::byte* channel(int one, int other) const;

  Plan plan_;
  os::Mapping mapping_;
};

}  // namespace minimpi::shm
