#include "runtime/payload.hpp"

#include <algorithm>
#include <array>

namespace minimpi {

void copy(const Payload& from, const Payload& to) {
  if (from.size() == 0) return;
  if (from.contiguous()) return to.write(0, {from.data(), from.size()});
  if (to.contiguous()) return from.read(0, {to.data(), from.size()});
  if (from.layout_ == to.layout_ && from.offset_ == 0 && to.offset_ == 0 &&
      from.layout_->copy_alike(from.base_, to.base_, from.size())) {
    return;
  }

  // Small enough to stay in the first-level cache between packing and unpacking.
  alignas(kPieceGranule) std::array<std::byte, 16384> staging;
  for (std::size_t offset = 0; offset < from.size(); offset += staging.size()) {
    const Bytes piece{staging.data(), std::min(staging.size(), from.size() - offset)};
    from.read(offset, piece);
    to.write(offset, piece);
  }
}

}  // namespace minimpi
