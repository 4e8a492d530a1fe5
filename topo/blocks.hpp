#pragma once

#include <span>

#include "runtime/payload.hpp"

namespace minimpi::topo {

// A payload for each peer, whichever way the caller gave them.
class Blocks {
 public:
  // The list, unless that is empty; then `whole` in so many equal parts.
  Blocks(std::span<const Payload> list, const Payload& whole, std::size_t count)
      : list_(list), whole_(whole), size_(count == 0 ? 0 : whole.size() / count), step_(size_) {}
  // The same for everyone.
  explicit Blocks(const Payload& whole) : whole_(whole), size_(whole.size()) {}

  Payload operator[](std::size_t index) const {
    return list_.empty() ? whole_.slice(index * step_, size_) : list_[index];
  }

 private:
  std::span<const Payload> list_;
  Payload whole_;
  std::size_t size_;
  std::size_t step_ = 0;
};

}  // namespace minimpi::topo
