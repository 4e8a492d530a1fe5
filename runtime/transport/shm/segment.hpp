#pragma once

#include <array>
#include <atomic>

#include "runtime/os/memory.hpp"
#include "runtime/progress/presence.hpp"
#include "runtime/protocol/frame.hpp"

// The layout of the file that the ranks of one host share. Ranks are numbered from 0 within the
// host, and all of it starts as zeroes. A page costs memory only once it is touched.
//
//   | header | mailboxes | queues | body pools |  busy pairs | boards | heap ...
//    \______ every rank maps all this ________/  \__ mapped only where used __/
namespace minimpi::shm {

inline constexpr std::size_t kCacheLine = 64;
// Processors fetch lines in pairs, so what different cores write stays this far apart.
inline constexpr std::size_t kApart = 128;
inline constexpr int kMostRanks = 1024;

struct Header {
  alignas(kApart) std::atomic<std::uint32_t> departures;  // grows after a mailbox's fate is set
  alignas(kApart) std::atomic<std::uint64_t> heap_claimed;
};

// Where a waiting rank last ran: see Spreader.
struct alignas(8) CpuSample {
  int cpu;
  std::uint32_t waits;
};

// What a rank shows to the others.
struct Mailbox {
  Presence presence;

  // A rank polls only the queues that have been busy lately. Any other writer sets its bit here,
  // and then the bit of that word in the summary.
  alignas(kApart) std::atomic<std::uint32_t> writers_summary;
  std::array<std::atomic<std::uint64_t>, kMostRanks / 64> writers;

  alignas(kApart) std::atomic<CpuSample> cpu_sample;

  alignas(kApart) os::Lifeline lifeline;
  std::atomic<Fault> fate;
  std::atomic<bool> may_exit;  // so that the end of its process is no death
  std::atomic<bool> has_cut_a_queue;
  // For cross-process reads. A process id may mean another process in another namespace, so a
  // reader first checks that it finds the token at that address.
  int process;
  std::uint64_t token;
  std::uint64_t token_address;
  std::atomic<bool> addresses_hidden;
};

// One frame, or one piece of its body. It is one cache line, so that a short message costs one
// transfer between cores.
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
    enum class Place : std::uint32_t { pool, spare, swap_buffer };

    Place place;
    std::uint32_t position;  // in the writer's pool, or in the swap buffers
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

// How far one end of a queue has come. Both numbers count up for ever and wrap.
struct alignas(8) Position {
  std::uint32_t in_ring;  // slots of the ring
  std::uint32_t in_all;   // those, and uses of the reply slot
};

// From one rank to another. It is small, because every pair may use one.
struct Queue {
  std::array<Slot, 16> ring;
  std::array<std::byte, 256> spare;  // keeps a body moving when other readers hold the whole pool
  alignas(kApart) std::atomic<Position> read_so_far;
  alignas(kApart) std::atomic<bool> polled;  // by the reader, so the writer need not set its bit
  std::atomic<bool> writer_blocked;          // it has more, and has stopped trying
  std::atomic<bool> cut;                     // the writer has given the reader up
};

// What two ranks add to their queues once they talk a lot: longer rings, and a slot that they pass
// back and forth. See QueuePair.
struct BusyPair {
  static constexpr std::size_t kReplyBody = 2048;

  std::array<std::array<Slot, 512>, 2> rings;  // from the lower rank, and from the higher
  alignas(4096) Slot reply_slot;
  alignas(kApart) std::array<std::byte, kReplyBody> reply_body;  // where the prefetcher finds it
};

// Swap buffers follow each BusyPair. One holds any frame's body, wherever in a line that starts.
// Each side has two at first, which is what an exchange of halos between two ranks needs.
inline constexpr std::uint32_t kSwapBuffers = 4;
inline constexpr std::size_t kSwapBufferSize = kMaxFrameBody + os::kLargestPage;

// A rank's pool of bodies, which serves all its readers.
inline constexpr std::uint32_t kChunkSize = 32 << 10;
inline constexpr std::uint32_t kChunks = 64;

class Segment {
 public:
  // Without the heap, which grows the file.
  static std::size_t file_size(int ranks) { return Offsets(ranks).heap; }

  Segment(os::Descriptor file, int ranks);

  int ranks() const { return static_cast<int>(ranks_); }
  const os::Descriptor& file() const { return file_; }
  std::uint64_t boards_start() const { return offsets_.boards; }
  std::uint64_t heap_start() const { return offsets_.heap; }

  Header& header() const { return *reinterpret_cast<Header*>(mapping_.data()); }
  Mailbox& mailbox(int rank) const {
    return reinterpret_cast<Mailbox*>(mapping_.data() + sizeof(Header))[rank];
  }
  Queue& queue(int writer, int reader) const {
    return reinterpret_cast<Queue*>(mapping_.data() + offsets_.queues)[writer * ranks_ + reader];
  }
  // All ranks' first chunks lie together, then their second ones, and so on. So the chunks in use
  // are close to each other, and a rank that reads from everyone needs few page tables.
  std::byte* in_pool(int rank, std::uint32_t position) const {
    const std::size_t chunk = position / kChunkSize * ranks_ + rank;
    return mapping_.data() + offsets_.pools + chunk * kChunkSize + position % kChunkSize;
  }
  os::Mapping map_busy_pair(int one, int other) const;
  os::Mapping map_swap_buffers(int one, int other) const;

 private:
  struct Offsets {
    explicit Offsets(int ranks);

    std::size_t queues;
    std::size_t pools;
    std::size_t busy_pairs;
    std::size_t boards;
    std::size_t heap;
  };

  std::size_t busy_pair_offset(int one, int other) const;

  std::size_t ranks_;
  Offsets offsets_;
  os::Descriptor file_;
  os::Mapping mapping_;
};

}  // namespace minimpi::shm
