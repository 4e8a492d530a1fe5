#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "collectives/workspace.hpp"
#include "runtime/shared_memory.hpp"

// What a rank keeps on its board for one channel. Only that rank ever writes to it.
//
//   | finished | generation | 256 cells | their 256 twins | ring of slots ... |
namespace minimpi::shared {

// One step of one call: the call's number, then the step's. Stamps only grow.
using Stamp = std::uint64_t;
inline constexpr int kStepBits = 24;

// Announces the slot of one step. A tiny slot lies in the cell, so that one cache line carries all.
struct alignas(64) Cell {
  std::atomic<Stamp> stamp;  // written last
  std::uint64_t bytes;       // of the whole message
  std::uint32_t piece;       // how many of them each step carries
  std::uint32_t purpose;     // the kind of collective and its root
  std::uint32_t offset;      // of the slot, from the start of the region
  std::uint32_t size;        // of the slot
  std::array<std::byte, 32> tiny;
};

inline constexpr std::size_t kCells = 256;

// Calls take the cells in turn, and the steps of one call keep out of the way of the next calls.
// The odd stride keeps a reader's hardware prefetcher from taking cells that are about to be
// written.
constexpr std::size_t cell_index(Stamp stamp) {
  return 17 * ((stamp >> kStepBits) + 16 * stamp) % kCells;
}

struct Region {
  std::uint32_t offset;  // on its board
  // The owner has read all that it will of the steps before this one.
  alignas(128) std::atomic<Stamp> finished;
  // Changes when the owner leaves the channel.
  alignas(128) std::atomic<std::uint32_t> generation;
  alignas(128) std::array<Cell, kCells> cells;
  // Copies, for calls in which all ranks post and read at once. A reader that looks too early takes
  // the line from its writer, and it must cross twice more. So a reader's first look is at the
  // twin; if that is too early, the cell itself is still the writer's, and crosses only once.
  std::array<Cell, kCells> twins;
};

// Most communicators only ever need a small region, and there are many more of those.
enum class Grade : std::uint8_t { small, large };

constexpr std::size_t region_size(Grade grade) { return grade == Grade::small ? 1 << 16 : 1 << 20; }

// A region that another rank has, or once had, in a channel.
struct Tenancy {
  const Region* region;
  std::uint32_t generation;
};

// Hands out the regions of this rank's board.
class RegionPool final : public Attachment {
 public:
  RegionPool(SharedMemory& memory, Rank self);

  // A blank region, or null if there is none left.
  Region* acquire(Grade grade);
  // Leaves a channel. The region is used again only when all `readers` have left it too.
  void release(Region& region, Grade grade, std::vector<Tenancy> readers);

 private:
  struct Retired {
    Region* region;
    std::vector<Tenancy> readers;
  };
  struct Shelf {
    std::size_t untouched = 0;  // where the regions that were never used begin
    std::size_t end = 0;
    std::vector<Retired> retired;
  };

  SharedMemory& memory_;
  Rank self_;
  std::array<Shelf, 2> shelves_;
};

}  // namespace minimpi::shared
