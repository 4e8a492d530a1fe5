#include "runtime/transport/shm/remote_memory.hpp"

#include <unistd.h>

#include <algorithm>

#include "runtime/net/secret.hpp"

namespace minimpi::shm {
namespace {

bool read_through_kernel(const Mailbox& owner, std::uint64_t address, Bytes out) {
  std::uint64_t token = 0;
  const Bytes token_bytes = std::as_writable_bytes(std::span(&token, 1));
  return os::read_process_memory(owner.process, owner.token_address, token_bytes) &&
         token == owner.token && os::read_process_memory(owner.process, address, out);
}

}  // namespace

RemoteMemory::RemoteMemory(const Segment& segment, const Heap& heap, Mailbox& own, bool enabled)
    : segment_(segment), heap_(heap), own_(own), enabled_(enabled) {
  fill_randomly({reinterpret_cast<unsigned char*>(&token_), sizeof token_});
  own.process = ::getpid();
  own.token = token_;
  own.token_address = reinterpret_cast<std::uintptr_t>(&token_);
}

std::uint64_t RemoteMemory::address_of(ConstBytes bytes) const {
  if (!enabled_) return 0;
  if (const SharedBlock* block = heap_.block_around(bytes)) {
    return kInHeap | (block->offset() + (bytes.data() - block->bytes().data()));
  }
  const auto address = reinterpret_cast<std::uintptr_t>(bytes.data());
  return is_in_heap(address) ? 0 : address;  // some processors keep a tag in the top bits
}

bool RemoteMemory::read(const Mailbox& owner, std::uint64_t address, Bytes out) {
  if (owner.addresses_hidden) return false;
  const bool copied = is_in_heap(address) ? read_heap(address & ~kInHeap, out)
                                          : read_through_kernel(owner, address, out);
  // Only what we see after the copy can tell whether the send stood throughout.
  std::atomic_thread_fence(std::memory_order_seq_cst);
  return copied && !owner.addresses_hidden;
}

bool RemoteMemory::read_heap(std::uint64_t offset, Bytes out) try {
  constexpr std::size_t kViewSize = 16 << 20;
  constexpr std::size_t kMostViews = 64;
  while (!out.empty()) {
    const std::uint64_t start = offset / kViewSize * kViewSize;
    if (views_.size() == kMostViews && !views_.contains(start)) views_.clear();
    const os::Mapping& view =
        views_.try_emplace(start, segment_.file(), kViewSize, start).first->second;
    const std::size_t size = std::min(out.size(), start + kViewSize - offset);
    std::memcpy(out.data(), view.data() + (offset - start), size);
    out = out.subspan(size);
    offset += size;
  }
  return true;
} catch (const std::exception&) {
  return false;  // out of address space; the sender will send the data
}

}  // namespace minimpi::shm
