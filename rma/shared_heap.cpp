#include "rma/shared_heap.hpp"

#include <algorithm>
#include <cstdlib>

#include "rma/misuse.hpp"
#include "runtime/os/memory.hpp"

namespace minimpi::rma {
namespace {

constexpr std::size_t kLeastBlock = 256 << 10;
constexpr std::size_t kMostSpare = 32 << 20;
constexpr std::size_t kLargestAllocation = std::size_t{1} << 60;
// Peers' memory is mapped in aligned spans of this size, which many windows share. A mapping for
// each window and peer would soon pass the system's limit of 65,530.
constexpr std::uint64_t kMappingSpan = 16 << 20;

constexpr std::uint64_t round_up(std::uint64_t value, std::uint64_t power_of_two) {
  return (value + power_of_two - 1) & -power_of_two;
}

[[noreturn]] void refuse_size(std::size_t size) {
  fail(Fault::out_of_memory, "cannot allocate {} bytes", size);
}

}  // namespace

SharedHeap::Allocation SharedHeap::allocate_private(std::size_t size, std::size_t alignment) {
  os::require_free_memory(size);
  void* memory = nullptr;
  if (posix_memalign(&memory, std::max(alignment, kLeastAlignment), size) != 0) refuse_size(size);
  return {static_cast<std::byte*>(memory), {this}};
}

SharedHeap::Allocation SharedHeap::allocate(std::size_t size, std::size_t alignment,
                                            OnFork on_fork) {
  if (host_ == nullptr) return allocate_private(size, alignment);
  if (std::max(size, alignment) > kLargestAllocation) refuse_size(size);
  // A long copy can be much slower between buffers that lie a few lines apart in their pages.
  constexpr std::size_t kPage = 4096;
  alignment = std::max(alignment, size >= 4 * kPage ? kPage : kLeastAlignment);
  size = round_up(std::max<std::size_t>(size, 1), kLeastAlignment);
  const Bytes gap = take_gap(size + alignment - kLeastAlignment, on_fork);
  const std::size_t skip = -reinterpret_cast<std::uintptr_t>(gap.data()) & (alignment - 1);
  add_gap(gap.first(skip), on_fork);
  add_gap(gap.subspan(skip + size), on_fork);
  allocations_.emplace(gap.data() + skip, size);
  return {gap.data() + skip, {this}};
}

// The smallest gap that is long enough, or else a new block.
Bytes SharedHeap::take_gap(std::size_t size, OnFork on_fork) {
  const GapsBySize& gaps = gaps_by_size_[on_fork];
  const auto fit = gaps.lower_bound({size, nullptr});
  if (fit == gaps.end()) return add_block(size, on_fork);
  const Bytes gap{fit->second, fit->first};
  remove_gap(gap, on_fork);
  const Bytes whole = block_holding(gap.data())->second.memory->bytes();
  if (whole.size() == gap.size()) spare_bytes_ -= gap.size();
  return gap;
}

Bytes SharedHeap::add_block(std::size_t size, OnFork on_fork) {
  auto memory = host_->allocate(round_up(std::max(size, kLeastBlock), os::kLargestPage));
  const Bytes bytes = memory->bytes();
  Block& block = blocks_[bytes.data()];
  block.memory = std::move(memory);
  os::include_in_core_dumps(bytes);
  if (on_fork == OnFork::copy) {
    block.copy_on_fork.emplace(bytes);
  } else {
    os::share_with_children(bytes);
  }
  return bytes;
}

void SharedHeap::free(void* memory) {
  const auto block = block_holding(static_cast<std::byte*>(memory));
  if (block == blocks_.end()) return std::free(memory);
  const auto allocation = allocations_.extract(memory);
  if (!allocation) refuse(Rule::allocation, "{} is not the start of allocated memory", memory);

  const auto& [shared, copy_on_fork] = block->second;
  // A child's destructors may get here, and must not discard the parent's pages.
  if (copy_on_fork && copy_on_fork->is_copy()) return;
  const OnFork on_fork = copy_on_fork ? OnFork::copy : OnFork::share;
  const Bytes whole = shared->bytes();
  Bytes gap{static_cast<std::byte*>(memory), allocation.mapped()};
  // Blocks may lie side by side, but a gap stays within one.
  if (const auto next = gaps_.find(gap.data() + gap.size());
      next != gaps_.end() && next->first != whole.data() + whole.size()) {
    gap = {gap.data(), gap.size() + next->second};
    remove_gap({next->first, next->second}, on_fork);
  }
  if (const auto next = gaps_.lower_bound(gap.data());
      next != gaps_.begin() && gap.data() != whole.data()) {
    if (const auto [start, size] = *std::prev(next); start + size == gap.data()) {
      gap = {start, size + gap.size()};
      remove_gap({start, size}, on_fork);
    }
  }
  if (gap.size() == whole.size()) {
    if (spare_bytes_ + gap.size() > kMostSpare) return void(blocks_.erase(block));
    spare_bytes_ += gap.size();
  }
  add_gap(gap, on_fork);
}

void SharedHeap::add_gap(Bytes gap, OnFork on_fork) {
  if (gap.empty()) return;
  gaps_.emplace(gap.data(), gap.size());
  gaps_by_size_[on_fork].emplace(gap.size(), gap.data());
}

void SharedHeap::remove_gap(Bytes gap, OnFork on_fork) {
  gaps_.erase(gap.data());
  gaps_by_size_[on_fork].erase({gap.size(), gap.data()});
}

auto SharedHeap::block_holding(const std::byte* address) const -> Blocks::const_iterator {
  const auto nearest = blocks_.lower_bound(address);
  if (nearest == blocks_.end()) return nearest;
  return address < nearest->first + nearest->second.memory->bytes().size() ? nearest
                                                                           : blocks_.end();
}

std::optional<std::uint64_t> SharedHeap::offset_of(ConstBytes bytes) const {
  const auto block = block_holding(bytes.data());
  if (block == blocks_.end()) return std::nullopt;
  const auto within = static_cast<std::size_t>(bytes.data() - block->first);
  if (bytes.size() > block->second.memory->bytes().size() - within) return std::nullopt;
  return block->second.memory->offset() + within;
}

std::shared_ptr<std::byte> SharedHeap::map(std::uint64_t offset, std::size_t size) {
  const std::uint64_t first = offset & -kMappingSpan;
  const std::uint64_t last = round_up(offset + std::max<std::size_t>(size, 1), kMappingSpan);
  if (mappings_.size() > next_sweep_) drop_idle_mappings();
  std::shared_ptr<os::Mapping>& mapping = mappings_[{first, last}];
  if (!mapping) {
    mapping = std::make_shared<os::Mapping>(host_->map(first, last - first));
    os::share_with_children({mapping->data(), mapping->size()});
  }
  return {mapping, mapping->data() + (offset - first)};
}

// Sweeping only when their number has doubled lets a new window find the mappings of the last one.
void SharedHeap::drop_idle_mappings() {
  constexpr std::size_t kAlwaysKept = 16;
  std::erase_if(mappings_, [](const auto& entry) { return entry.second.use_count() <= 1; });
  next_sweep_ = 2 * mappings_.size() + kAlwaysKept;
}

}  // namespace minimpi::rma
