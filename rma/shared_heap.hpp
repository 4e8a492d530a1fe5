#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <unordered_map>

#include "runtime/os/inherited_memory.hpp"
#include "runtime/shared_memory.hpp"

namespace minimpi::rma {

// One rank's allocator of memory that the other ranks of its host can map, and its mappings of
// theirs. Getting a block from the system takes microseconds, so small allocations share blocks
// and freed ones are kept for a while. A rank that is alone on its host gets ordinary memory.
class SharedHeap {
 public:
  struct Free {
    void operator()(std::byte* memory) const { heap->free(memory); }
    SharedHeap* heap;
  };
  using Allocation = std::unique_ptr<std::byte, Free>;

  // What a forked child gets.
  enum class OnFork { share, copy };

  static constexpr std::size_t kLeastAlignment = 64;

  // `host` may be null.
  explicit SharedHeap(SharedMemory* host) : host_(host) {}

  // `alignment` is a power of two. Throws Fault::out_of_memory.
  Allocation allocate(std::size_t size, std::size_t alignment, OnFork on_fork = OnFork::share);
  // The same, for memory that no other rank needs.
  Allocation allocate_private(std::size_t size, std::size_t alignment);
  void free(void* memory);

  // What another rank passes to map(), if these bytes can be mapped.
  std::optional<std::uint64_t> offset_of(ConstBytes bytes) const;
  // Any rank's memory. It stays mapped for as long as the pointer lives.
  std::shared_ptr<std::byte> map(std::uint64_t offset, std::size_t size);

 private:
  struct Block {
    std::unique_ptr<SharedBlock> memory;
    std::optional<os::CopyOnFork> copy_on_fork;
  };
  using Blocks = std::map<const std::byte*, Block, std::greater<>>;
  using GapsBySize = std::set<std::pair<std::size_t, std::byte*>>;

  Blocks::const_iterator block_holding(const std::byte* address) const;
  Bytes take_gap(std::size_t size, OnFork on_fork);
  Bytes add_block(std::size_t size, OnFork on_fork);
  void add_gap(Bytes gap, OnFork on_fork);
  void remove_gap(Bytes gap, OnFork on_fork);
  void drop_idle_mappings();

  SharedMemory* host_;
  Blocks blocks_;
  std::unordered_map<void*, std::size_t> allocations_;
  // The free parts of blocks: by address, to join neighbours, and by size, to find the best fit.
  std::map<std::byte*, std::size_t> gaps_;
  std::map<OnFork, GapsBySize> gaps_by_size_;
  std::size_t spare_bytes_ = 0;  // in blocks that are wholly free
  // By their first and last offsets.
  std::map<std::pair<std::uint64_t, std::uint64_t>, std::shared_ptr<os::Mapping>> mappings_;
  std::size_t next_sweep_ = 0;
};

}  // namespace minimpi::rma
