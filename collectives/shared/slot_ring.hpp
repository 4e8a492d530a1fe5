#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include "collectives/shared/region.hpp"

namespace minimpi::shared {

// The owner's private record of which steps last used each part of its region.
class SlotRing {
 public:
  explicit SlotRing(std::size_t capacity) : capacity_(capacity) {}

  // Takes the step's cell and a slot, and returns the slot's offset.
  // Neither may be written until every rank has finished the steps before owed().
  std::size_t claim(Stamp stamp, std::size_t size) {
    const std::size_t cell = cell_index(stamp);
    owed_ = std::max(owed_, std::exchange(cell_free_at_[cell], stamp + 1));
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
      if (page >= next_page_) owed_ = std::max(owed_, page_free_at_[page]);
      page_free_at_[page] = stamp + 1;
      next_page_ = page + 1;
    }
    return offset;
  }

  // Leaves the rest of the page unused.
  void skip_page() { head_ = (head_ + kPage - 1) & -kPage; }
  // Where the next slot would lie.
  std::size_t next(std::size_t size) const {
    return head_ + size > capacity_ ? sizeof(Region) : head_;
  }

  Stamp owed() const { return owed_; }

 private:
  static constexpr std::size_t kPage = 4096;

  std::size_t capacity_;
  std::size_t head_ = sizeof(Region);
  std::size_t next_page_ = 0;
  Stamp owed_ = 0;
  std::array<Stamp, kCells> cell_free_at_{};
  std::array<Stamp, region_size(Grade::large) / kPage> page_free_at_{};
};

}  // namespace minimpi::shared
