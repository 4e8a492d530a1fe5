#include "api/fortran/datatype_cache.hpp"

#include <algorithm>
#include <atomic>

namespace minimpi::fortran {

DatatypeCache* DatatypeCache::of_this_thread() {
  static DatatypeCache cache;
  static std::atomic<bool> taken;
  thread_local DatatypeCache* const mine = taken.exchange(true) ? nullptr : &cache;
  return mine;
}

MPI_Datatype DatatypeCache::find(const Strides& strides, MPI_Count count, MPI_Datatype item) {
  for (Entry& entry : entries_) {
    if (entry.count == count && entry.item == item && entry.strides.has_shape_of(strides)) {
      entry.last_use = ++uses_;
      return entry.type;
    }
  }
  return nullptr;
}

void DatatypeCache::add(const Strides& strides, MPI_Count count, MPI_Datatype item,
                        MPI_Datatype type) {
  Entry& oldest = *std::ranges::min_element(entries_, {}, &Entry::last_use);
  if (oldest.type != nullptr) PMPI_Type_free(&oldest.type);
  // By this name --check knows that it is not the program's to free.
  PMPI_Type_set_name(type, "minimpi array section");
  oldest = {count, item, type, ++uses_, strides};
}

}  // namespace minimpi::fortran
