#pragma once

#include <ISO_Fortran_binding.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>

// A buffer of mpi_f08 arrives as a descriptor: the standard one in a bind(C) procedure, and the
// compiler's own in any other. Each has a fault in gfortran, so the generator chooses for each
// call:
//
// - For its own descriptor it copies a component section, such as points%x, and frees the copy when
//   the call returns. That suits a call that is then done with the buffer, or that only reads it.
// - In the standard one, the strides of an allocatable array are undefined if it was allocated by
//   `a = pack(...)` or the like. That is left for the calls that must have the program's memory.
namespace minimpi::fortran {

struct Dimension {
  std::ptrdiff_t count;   // negative in an assumed-size array
  std::ptrdiff_t stride;  // in bytes

  bool operator==(const Dimension&) const = default;
};

inline Dimension dimension_of(const CFI_cdesc_t& array, int axis) {
  return {array.dim[axis].extent, array.dim[axis].sm};
}

// Whether no array could have this first stride, which makes it the fault above.
inline bool has_undefined_strides(const CFI_cdesc_t& array) {
  constexpr std::ptrdiff_t kLongestStride = std::ptrdiff_t{1} << 36;
  const auto element = static_cast<std::ptrdiff_t>(array.elem_len);
  const auto [count, stride] = dimension_of(array, 0);
  return count > 1 &&
         (stride > kLongestStride || stride < -kLongestStride || std::abs(stride) < element);
}

inline bool may_be_temporary(const CFI_cdesc_t& /*array*/) { return false; }

#ifdef CFI_type_kind_shift  // only gfortran's header has this

// As in libgfortran.h, since GCC 8.
struct OwnDescriptor {
  void* base_addr;
  std::ptrdiff_t offset;
  std::size_t elem_len;
  int version;
  std::int8_t rank;
  std::int8_t type;
  std::int16_t attribute;
  std::ptrdiff_t span;  // more than elem_len in a pointer to a component
  struct {
    std::ptrdiff_t stride;  // in spans
    std::ptrdiff_t lower;
    std::ptrdiff_t upper;
  } dim[CFI_MAX_RANK];  // only `rank` of them exist
};

inline Dimension dimension_of(const OwnDescriptor& array, int axis) {
  const auto& [stride, lower, upper] = array.dim[axis];
  return {upper - lower + 1,
          stride * std::max(array.span, static_cast<std::ptrdiff_t>(array.elem_len))};
}

inline bool has_undefined_strides(const OwnDescriptor& /*array*/) { return false; }

// The compiler's copies count from 0, and few of a program's arrays do.
inline bool may_be_temporary(const OwnDescriptor& array) {
  return array.rank > 0 && array.offset == 0 && array.dim[0].lower == 0;
}

#else

using OwnDescriptor = CFI_cdesc_t;

#endif

}  // namespace minimpi::fortran
