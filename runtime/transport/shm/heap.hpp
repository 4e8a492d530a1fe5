#pragma once

#include <atomic>
#include <map>

#include "runtime/shared_memory.hpp"

namespace minimpi::shm {

// Allocates blocks at the end of a host's memory file, after start-up. Ranks claim ranges of the
// file from one shared counter. A freed range keeps no pages, and its owner uses it again.
class Heap {
 public:
  // The heap begins at `start` in the file. `claimed` is the counter, in shared memory.
  Heap(const os::Descriptor& file, std::uint64_t start, std::atomic<std::uint64_t>& claimed)
      : file_(file), start_(start), claimed_(claimed) {}

  std::unique_ptr<SharedBlock> allocate(std::size_t size);
  // The block of this rank's that holds all of these bytes, or null.
  const SharedBlock* block_around(ConstBytes bytes) const;

 private:
  class Block;

  std::uint64_t claim_range(std::size_t size);

  const os::Descriptor& file_;
  std::uint64_t start_;
  std::atomic<std::uint64_t>& claimed_;
  std::multimap<std::size_t, std::uint64_t> free_ranges_;  // offsets by size
  std::map<const std::byte*, const SharedBlock*, std::greater<>> blocks_;
};

}  // namespace minimpi::shm
