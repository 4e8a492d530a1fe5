#include "runtime/transport/shm/heap.hpp"

#include <algorithm>
#include <bit>

namespace minimpi::shm {
namespace {

// A power of two, so that ranges are used again. What a block leaves of its range costs nothing.
std::size_t range_size(std::size_t size) { return std::bit_ceil(std::max(size, os::kLargestPage)); }

}  // namespace

class Heap::Block final : public SharedBlock {
 public:
  Block(Heap& heap, std::size_t size)
      : heap_(heap), size_(size), offset_(heap.claim_range(range_size(size))) {}
  ~Block() override {
    heap_.blocks_.erase(mapping_.data());
    os::discard_pages(heap_.file_, offset_, range_size(size_));
    heap_.free_ranges_.emplace(range_size(size_), offset_);
  }

  void commit() {
    os::commit_pages(heap_.file_, offset_, size_);
    mapping_ = os::Mapping(heap_.file_, size_, offset_);
    heap_.blocks_.emplace(mapping_.data(), this);
  }

  Bytes bytes() const override { return {mapping_.data(), size_}; }
  std::uint64_t offset() const override { return offset_; }

 private:
  Heap& heap_;
  std::size_t size_;
  std::uint64_t offset_;
  os::Mapping mapping_;
};

std::unique_ptr<SharedBlock> Heap::allocate(std::size_t size) {
  os::require_free_memory(size);
  auto block = std::make_unique<Block>(*this, std::max<std::size_t>(size, 1));
  block->commit();
  return block;
}

std::uint64_t Heap::claim_range(std::size_t size) {
  if (const auto range = free_ranges_.extract(size)) return range.mapped();
  return start_ + claimed_.fetch_add(size);
}

const SharedBlock* Heap::block_around(ConstBytes bytes) const {
  const auto nearest = blocks_.lower_bound(bytes.data());
  if (nearest == blocks_.end()) return nullptr;
  const Bytes whole = nearest->second->bytes();
  return bytes.data() + bytes.size() <= whole.data() + whole.size() ? nearest->second : nullptr;
}

}  // namespace minimpi::shm
