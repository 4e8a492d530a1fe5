#include "rma/served/regions.hpp"

#include <array>

#include "datatype/cursor.hpp"
#include "rma/misuse.hpp"

namespace minimpi::rma {
namespace {

std::uintptr_t address_of(const void* pointer) { return reinterpret_cast<std::uintptr_t>(pointer); }

}  // namespace

void Regions::attach(Bytes region) {
  const std::uintptr_t base = address_of(region.data());
  if (region.empty()) return void(empty_.insert(base));
  const auto nearest = sizes_.lower_bound(base + region.size() - 1);
  if (nearest != sizes_.end() && nearest->first + nearest->second > base) {
    refuse(Rule::attachment, "the {} bytes at {:#x} overlap the {} that are attached at {:#x}",
           region.size(), base, nearest->second, nearest->first);
  }
  sizes_.emplace(base, region.size());
}

void Regions::detach(const void* base) {
  if (!empty_.extract(address_of(base)) && sizes_.erase(address_of(base)) == 0) {
    refuse(Rule::attachment, "no region is attached at {}", base);
  }
}

// A run may cross from one region into the next, if they meet.
bool Regions::contain(std::uintptr_t first, std::size_t size) const {
  while (size != 0) {
    const auto region = sizes_.lower_bound(first);
    if (region == sizes_.end() || first - region->first >= region->second) return false;
    const std::size_t covered = std::min(size, region->first + region->second - first);
    first += covered;
    size -= covered;
  }
  return true;
}

bool Regions::contain(const TypedBuffer& buffer) const {
  const Bounds footprint = buffer.footprint();
  if (contain(address_of(displace(buffer.address, footprint.lower)), footprint.extent())) {
    return true;
  }
  if (buffer.contiguous()) return false;
  std::array<Bytes, 64> runs;
  for (Cursor cursor(buffer); cursor.remaining() != 0;) {
    for (const Bytes run : std::span(runs).first(cursor.segments(runs))) {
      if (!contain(address_of(run.data()), run.size())) return false;
    }
  }
  return true;
}

}  // namespace minimpi::rma
