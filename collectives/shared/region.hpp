#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "collectives/shared/sleeper_set.hpp"
#include "collectives/workspace.hpp"
#include "runtime/shared_memory.hpp"

// A region is the piece of shared memory that one rank keeps for the collectives of one team. Its
// owner copies data into a *slot*, and then announces the slot in a *cell*: it *posts* the slot.
// The other ranks poll the cell and read the slot.
//
//   | header | 256 cells | a copy of each cell | ring of slots ... |
//
// Only the owner writes a region, except for the header's set of sleepers.
namespace minimpi::shared {

// Names one step of one call: the call's number, then the step's. Stamps only grow.
using Stamp = std::uint64_t;
inline constexpr int kStepBits = 24;

// Announces the slot of one step. It is one cache line, and a tiny slot lies within it.
struct alignas(64) Cell {
  std::atomic<Stamp> stamp;  // written last
  std::uint64_t bytes;       // of the whole message
  std::uint32_t piece;       // how many of them each step carries
  std::uint32_t purpose;     // the collective's kind and root, or its fingerprint, to compare
  std::uint32_t offset;      // of the slot, from the start of the region
  std::uint32_t size;        // of the slot
  std::array<std::byte, 32> tiny;
};

inline constexpr std::size_t kCells = 256;

// The cell of a step. Successive calls use different cells, and so do the steps of one call and the
// next 15 calls. The stride of 17 keeps a reader's hardware prefetcher from taking cells that are
// about to be written.
constexpr std::size_t cell_index(Stamp stamp) {
  return 17 * ((stamp >> kStepBits) + 16 * stamp) % kCells;
}

struct Region {
  std::uint32_t offset;  // within its owner's share of the host's memory
  SleeperSet sleepers;   // the ranks to wake when the owner posts or finishes a step
  // The owner has read all that it will of the steps before this one.
  alignas(128) std::atomic<Stamp> finished;
  // Changes when the owner gives the region up.
  alignas(128) std::atomic<std::uint32_t> generation;
  alignas(128) std::array<Cell, kCells> cells;
  // For calls in which all ranks post and read at once. A reader that looks too early takes the
  // cache line from its writer, and it must then cross twice more. So a reader's first look is at
  // the copy; if that is too early, the cell itself is still the writer's, and crosses only once.
  std::array<Cell, kCells> cell_copies;
};

// Most communicators only ever need a small region, and a rank has many more of those.
enum class SizeClass : std::uint8_t { small, large };

constexpr std::size_t region_size(SizeClass size_class) {
  return size_class == SizeClass::small ? 1 << 16 : 1 << 20;
}

// A rank's use of a region for one team. It has ended once the region's generation is another.
struct RegionUse {
  Region* region;
  std::uint32_t generation;
};

// Hands out this rank's regions.
class RegionPool final : public Attachment {
 public:
  RegionPool(SharedMemory& memory, Rank self);

  // A blank region, or null if there is none left.
  Region* acquire(SizeClass size_class);
  // Gives a region up. It is handed out again only when all `readers` have given up theirs.
  void release(Region& region, SizeClass size_class, std::vector<RegionUse> readers);

 private:
  struct Released {
    Region* region;
    std::vector<RegionUse> readers;
  };
  // The regions of one size.
  struct Stock {
    std::size_t untouched = 0;  // where the regions that were never used begin
    std::size_t end = 0;
    std::vector<Released> released;
  };

  SharedMemory& memory_;
  Rank self_;
  std::array<Stock, 2> stocks_;
};

}  // namespace minimpi::shared
