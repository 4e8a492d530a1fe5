#include "collectives/shared/region.hpp"

#include <algorithm>

namespace minimpi::shared {

RegionPool::RegionPool(Bytes board) : board_(board) {
  const std::size_t for_small = board.size() / 4;
  shelves_[static_cast<std::size_t>(Grade::small)].untouched = board.first(for_small);
  shelves_[static_cast<std::size_t>(Grade::large)].untouched = board.subspan(for_small);
}

Region* RegionPool::acquire(Grade grade) {
  Shelf& shelf = shelves_[static_cast<std::size_t>(grade)];
  const auto deserted = std::ranges::find_if(shelf.retired, [](const Retired& retired) {
    return std::ranges::all_of(retired.readers, [](const Tenancy& reader) {
      return reader.region->generation.load(std::memory_order_acquire) != reader.generation;
    });
  });
  if (deserted != shelf.retired.end()) {
    Region* region = deserted->region;
    shelf.retired.erase(deserted);
    region->finished.store(0, std::memory_order_relaxed);
    for (Cell& cell : region->cells) cell.stamp.store(0, std::memory_order_relaxed);
    for (Cell& twin : region->twins) twin.stamp.store(0, std::memory_order_relaxed);
    return region;
  }

  if (shelf.untouched.size() < region_size(grade)) return nullptr;
  auto* region = reinterpret_cast<Region*>(shelf.untouched.data());
  shelf.untouched = shelf.untouched.subspan(region_size(grade));
  return region;
}

void RegionPool::release(Region& region, Grade grade, std::vector<Tenancy> readers) {
  region.generation.fetch_add(1, std::memory_order_release);
  shelves_[static_cast<std::size_t>(grade)].retired.push_back({&region, std::move(readers)});
}

std::size_t RegionPool::offset_of(const Region& region) const {
  return static_cast<std::size_t>(reinterpret_cast<const std::byte*>(&region) - board_.data());
}

}  // namespace minimpi::shared
