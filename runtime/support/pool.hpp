#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <memory>
#include <new>

#include "runtime/visibility.hpp"

#if defined(__SANITIZE_ADDRESS__)
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(address, size)
#define ASAN_UNPOISON_MEMORY_REGION(address, size)
#endif

namespace minimpi {

// Recycles blocks of memory, so that repeated work allocates nothing and touches no fresh pages.
// Blocks are aligned to cache lines and sized in powers of two.
class MINIMPI_PUBLIC Pool {
 public:
  explicit Pool(std::size_t spare_limit) : spare_limit_(spare_limit) {}
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;
  ~Pool() { free_spares(); }

  void* take(std::size_t size) {
    const unsigned shelf = shelf_for(size);
    Spare* block = shelves_[shelf];
    if (block == nullptr) [[unlikely]] {
      return allocate(shelf);
    }
    ASAN_UNPOISON_MEMORY_REGION(block, size);
    shelves_[shelf] = block->next;
    spare_bytes_ -= std::size_t{1} << shelf;
    return block;
  }

  void give(void* block, std::size_t size) {
    const unsigned shelf = shelf_for(size);
    const std::size_t capacity = std::size_t{1} << shelf;
    if (spare_bytes_ + capacity > spare_limit_) [[unlikely]] {
      if (capacity > spare_limit_) return ::operator delete(block, kAlignment);
      free_spares();  // so that the sizes of an old burst do not keep out today's
    }
    shelves_[shelf] = new (block) Spare{shelves_[shelf]};
    spare_bytes_ += capacity;
    ASAN_POISON_MEMORY_REGION(shelves_[shelf] + 1, capacity - sizeof(Spare));
  }

  // Gives the blocks that are not in use back to the heap.
  void free_spares();

 private:
  struct Spare {
    Spare* next;
  };

  static constexpr std::align_val_t kAlignment{64};

  static unsigned shelf_for(std::size_t size) {
    return static_cast<unsigned>(std::bit_width((size - (size != 0 ? 1 : 0)) | 63));
  }
  static void* allocate(unsigned shelf);

  std::array<Spare*, 64> shelves_{};
  std::size_t spare_bytes_ = 0;
  std::size_t spare_limit_;
};

// A block that goes back to its pool when it is dropped.
struct GiveBack {
  void operator()(std::byte* block) const { pool->give(block, size); }

  Pool* pool;
  std::size_t size;
};
using PooledBytes = std::unique_ptr<std::byte[], GiveBack>;

inline PooledBytes take_bytes(Pool& pool, std::size_t size) {
  return {static_cast<std::byte*>(pool.take(size)), {&pool, size}};
}

// Lets a short-lived container draw on a pool.
template <class T>
struct PoolAllocator {
  using value_type = T;

  T* allocate(std::size_t count) { return static_cast<T*>(pool->take(count * sizeof(T))); }
  void deallocate(T* block, std::size_t count) { pool->give(block, count * sizeof(T)); }
  friend bool operator==(const PoolAllocator&, const PoolAllocator&) = default;

  Pool* pool;
};

}  // namespace minimpi
