#pragma once

#include <cstdint>
#include <map>
#include <set>

#include "datatype/datatype.hpp"

namespace minimpi::rma {

// The memory that a rank exposes through one window. Only a dynamic window has several regions.
class Regions {
 public:
  // These throw Misuse for a region that overlaps another, or that is not there.
  void attach(Bytes region);
  void detach(const void* base);

  // Whether all the data of this buffer is exposed. Its gaps need not be.
  bool contain(const TypedBuffer& buffer) const;

 private:
  bool contain(std::uintptr_t first, std::size_t size) const;

  std::map<std::uintptr_t, std::size_t, std::greater<>> sizes_;  // by base, highest first
  std::multiset<std::uintptr_t> empty_;  // the bases of those with no bytes, which overlap nothing
};

}  // namespace minimpi::rma
