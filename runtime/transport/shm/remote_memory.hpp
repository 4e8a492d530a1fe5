#pragma once

#include <map>

#include "runtime/transport/shm/heap.hpp"
#include "runtime/transport/shm/segment.hpp"

namespace minimpi::shm {

// Lets a receiver copy a long message straight from its sender's buffer. A buffer in the shared
// heap is mapped, which is faster than two copies. Any other is read through the kernel, which is
// slower, but needs nothing from a sender that is busy.
class RemoteMemory {
 public:
  RemoteMemory(const Segment& segment, const Heap& heap, Mailbox& own, bool enabled);

  // What names our bytes to another rank, or 0.
  std::uint64_t address_of(ConstBytes bytes) const;
  static bool is_in_heap(std::uint64_t address) { return (address & kInHeap) != 0; }
  // False if the system forbids it, or the owner has hidden its addresses.
  bool read(const Mailbox& owner, std::uint64_t address, Bytes out);
  void hide_addresses() { own_.addresses_hidden.exchange(true); }

 private:
  static constexpr std::uint64_t kInHeap = std::uint64_t{1} << 63;

  bool read_heap(std::uint64_t offset, Bytes out);

  const Segment& segment_;
  const Heap& heap_;
  Mailbox& own_;
  bool enabled_;
  std::uint64_t token_ = 0;
  std::map<std::uint64_t, os::Mapping> views_;  // of the heap, by where they start in the file
};

}  // namespace minimpi::shm
