#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "collectives/shared/region.hpp"

namespace minimpi::shared {

// Hands out the cells and slots of a rank's own region, going round it as a ring. It remembers
// which step last used each cell and each page, since peers may still be reading that step.
class SlotRing {
 public:
  explicit SlotRing(std::size_t capacity) : capacity_(capacity) {}

  // Takes the step's cell and a slot, and returns the slot's offset.
  // Neither may be written until every rank has finished the steps before free_at().
  std::size_t claim(Stamp stamp, std::size_t size) {
    const std::size_t cell = cell_index(stamp);
    free_at_ = std::max(free_at_, std::exchange(cell_free_at_[cell], stamp + 1));
    if (size <= sizeof(Cell::tiny)) {
      return offsetof(Region, cells) + cell * sizeof(Cell) + offsetof(Cell, tiny);
    }

    if (head_ + size > capacity_) {
      head_ = sizeof(Region);
      next_page_ = 0;
    }
    const std::size_t offset = head_;
    head_ += (size + sizeof(Cell) - 1) & -sizeof(Cell);
    for (std::size_t page = offset / kPage; page * kPage < head_; ++page) {
      // Earlier slots of this lap may share the first page.
      if (page >= next_page_) free_at_ = std::max(free_at_, page_free_at_[page]);
      page_free_at_[page] = stamp + 1;
      next_page_ = page + 1;
    }
    return offset;
  }

  // Goes back to the start early, if a slot of this size is free there and lies behind us.
  void rewind(std::size_t size, Stamp all_finished) {
    const std::size_t end = sizeof(Region) + size;
    if (size <= sizeof(Cell::tiny) || head_ < end) return;
    const auto pages = std::span(page_free_at_).first((end + kPage - 1) / kPage);
    if (std::ranges::max(pages) > all_finished) return;
    head_ = sizeof(Region);
    next_page_ = 0;
  }
  // Leaves the rest of the page unused.
  void skip_page() { head_ = (head_ + kPage - 1) & -kPage; }
  // Where the next slot would lie.
  std::size_t next(std::size_t size) const {
    return head_ + size > capacity_ ? sizeof(Region) : head_;
  }

  Stamp free_at() const { return free_at_; }

 private:
  static constexpr std::size_t kPage = 4096;

  std::size_t capacity_;
  std::size_t head_ = sizeof(Region);
  std::size_t next_page_ = 0;  // the first that this lap has not used
  Stamp free_at_ = 0;
  std::array<Stamp, kCells> cell_free_at_{};
  std::array<Stamp, region_size(SizeClass::large) / kPage> page_free_at_{};
};

}  // namespace minimpi::shared
