#pragma once

#include <array>
#include <cstdint>

#include "api/fortran/strides.hpp"

namespace minimpi::fortran {

// The datatypes of the sections that were used last. A program sends the same few again and again,
// and making a datatype takes longer than a short message does.
class DatatypeCache {
 public:
  // Only the first thread to ask has one, and the others get null. A shared one could free a type
  // that another thread is about to use, and a thread that ends is in no position to free its own.
  static DatatypeCache* of_this_thread();

  // Null if there is none. `item` must be predefined, since other handles are reused.
  MPI_Datatype find(const Strides& strides, MPI_Count count, MPI_Datatype item);
  // Takes over `type`, and frees the one that has gone unused for longest.
  void add(const Strides& strides, MPI_Count count, MPI_Datatype item, MPI_Datatype type);

 private:
  struct Entry {
    MPI_Count count = 0;
    MPI_Datatype item = nullptr;
    MPI_Datatype type = nullptr;
    std::uint64_t last_use = 0;
    Strides strides{nullptr, 0};
  };

  std::array<Entry, 32> entries_;
  std::uint64_t uses_ = 0;
};

}  // namespace minimpi::fortran
