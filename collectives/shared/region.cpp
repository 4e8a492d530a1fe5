#include "collectives/shared/region.hpp"

#include <algorithm>

namespace minimpi::shared {

RegionPool::RegionPool(SharedMemory& memory, Rank self) : memory_(memory), self_(self) {
  constexpr std::size_t kForSmall = SharedMemory::kBoardSize / 4;
  stocks_[static_cast<std::size_t>(SizeClass::small)] = {0, kForSmall, {}};
  stocks_[static_cast<std::size_t>(SizeClass::large)] = {kForSmall, SharedMemory::kBoardSize, {}};
}

Region* RegionPool::acquire(SizeClass size_class) {
  Stock& stock = stocks_[static_cast<std::size_t>(size_class)];
  const auto unread = std::ranges::find_if(stock.released, [](const Released& released) {
    return std::ranges::all_of(released.readers, [](const RegionUse& reader) {
      return reader.region->generation.load(std::memory_order_acquire) != reader.generation;
    });
  });
  if (unread != stock.released.end()) {
    Region* region = unread->region;
    stock.released.erase(unread);
    region->finished.store(0, std::memory_order_relaxed);
    for (Cell& cell : region->cells) cell.stamp.store(0, std::memory_order_relaxed);
    for (Cell& copy : region->cell_copies) copy.stamp.store(0, std::memory_order_relaxed);
    return region;
  }

  if (stock.untouched == stock.end) return nullptr;
  const Bytes bytes = memory_.board(self_, stock.untouched, region_size(size_class));
  auto* region = reinterpret_cast<Region*>(bytes.data());
  region->offset = static_cast<std::uint32_t>(stock.untouched);
  stock.untouched += bytes.size();
  return region;
}

void RegionPool::release(Region& region, SizeClass size_class, std::vector<RegionUse> readers) {
  region.generation.fetch_add(1, std::memory_order_release);
  stocks_[static_cast<std::size_t>(size_class)].released.push_back({&region, std::move(readers)});
}

}  // namespace minimpi::shared
