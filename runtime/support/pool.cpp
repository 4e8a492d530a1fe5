#include "runtime/support/pool.hpp"

#include <utility>

namespace minimpi {

void Pool::free_spares() {
  spare_bytes_ = 0;
  for (Spare*& block : shelves_) {
    while (block != nullptr) ::operator delete(std::exchange(block, block->next), kAlignment);
  }
}

void* Pool::allocate(unsigned shelf) {
  return ::operator new (std::size_t{1} << shelf, kAlignment);
}

}  // namespace minimpi
