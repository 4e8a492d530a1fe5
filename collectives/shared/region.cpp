#include "collectives/shared/region.hpp"

#include <algorithm>

namespace minimpi::shared {

RegionPool::RegionPool(SharedMemory& memory, Rank self) : memory_(memory), self_(self) {
  constexpr std::size_t kForSmall = SharedMemory::kBoardSize / 4;
  shelves_[static_cast<std::size_t>(Grade::small)] = {0, kForSmall, {}};
  shelves_[static_cast<std::size_t>(Grade::large)] = {kForSmall, SharedMemory::kBoardSize, {}};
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

  if (shelf.untouched == shelf.end) return nullptr;
  const Bytes bytes = memory_.board(self_, shelf.untouched, region_size(grade));
  auto* region = reinterpret_cast<Region*>(bytes.data());
  region->offset = static_cast<std::uint32_t>(shelf.untouched);
  shelf.untouched += bytes.size();
  return region;
}

void RegionPool::release(Region& region, Grade grade, std::vector<Tenancy> readers) {
  region.generation.fetch_add(1, std::memory_order_release);
  shelves_[static_cast<std::size_t>(grade)].retired.push_back({&region, std::move(readers)});
}

}  // namespace minimpi::shared
