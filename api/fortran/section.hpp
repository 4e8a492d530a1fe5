#pragma once

#include <cstdint>

#include "api/fortran/abi.hpp"
#include "api/fortran/descriptors.hpp"

namespace minimpi::fortran {

// How long a call uses a buffer.
enum class Use : std::uint8_t {
  call,     // until it returns
  request,  // until its request completes
  epoch,    // until a later call that does not name the operation, such as MPI_Win_fence
  kept,     // as plain memory, until it is detached or freed
  address,  // only its first element, or its address
};

struct Access {
  Use use;
  bool written;
  bool may_retype = false;  // the call accepts any count and datatype for the same data
};

class SectionCopy;
class Strides;

// A buffer of mpi_f08, which may be any array section, as C's address, count and datatype. If it is
// not contiguous, C gets a datatype that describes it where the call allows, and otherwise a copy.
class Section {
 public:
  // Without a count and a datatype, the call may use all of the section.
  template <class Descriptor>
  [[gnu::always_inline]] Section(const Descriptor& section, Access access, MPI_Count count = kAll,
                                 MPI_Datatype type = nullptr)
      : address_(to_address(section.base_addr)), count_(count), type_(type) {
    if (section.rank == 0) return;
    const bool is_dense = section.rank == 1 && dimension_of(section, 0).stride ==
                                                   static_cast<std::ptrdiff_t>(section.elem_len);
    if (!is_dense || (access.use == Use::request && may_be_temporary(section)))
      inspect(section, access);
  }

  void* address() const { return address_; }
  MPI_Count count() const { return count_; }
  MPI_Datatype type() const { return type_; }

  // Must follow the C call. `request` is the one that it has returned, if any.
  void finish(int error, const int* request = nullptr) {
    if (needs_finish_) [[unlikely]] {
      release(error, request);
    }
  }

 private:
  static constexpr MPI_Count kAll = INT64_MIN;

  template <class Descriptor>
  void inspect(const Descriptor& section, Access access);
  void adapt(const Strides& strides, Access access);
  void copy_temporary(MPI_Aint size, Access access);
  void retype(MPI_Datatype whole);
  void use_copy(SectionCopy* copy);
  void release(int error, const int* request);

  void* address_;
  MPI_Count count_;
  MPI_Datatype type_;
  bool needs_finish_ = false;
  SectionCopy* copy_ = nullptr;  // without one, it is type_ that must be freed
};

}  // namespace minimpi::fortran
