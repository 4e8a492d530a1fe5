#pragma once

#include <span>
#include <vector>

#include "datatype/datatype.hpp"
#include "datatype/integers.hpp"

// MPI's type constructors. Strides and displacements count extents of the old type, or bytes where
// the name has an h. Each throws Error on arguments that are out of range or that overflow.
namespace minimpi {

TypeRef make_contiguous(std::int64_t count, const Datatype& old);
TypeRef make_vector(std::int64_t count, std::int64_t length, std::int64_t stride,
                    const Datatype& old);
TypeRef make_hvector(std::int64_t count, std::int64_t length, std::int64_t stride,
                     const Datatype& old);
TypeRef make_indexed(Integers lengths, Integers displacements, const Datatype& old);
TypeRef make_hindexed(Integers lengths, Integers displacements, const Datatype& old);
TypeRef make_indexed_block(std::int64_t length, Integers displacements, const Datatype& old);
TypeRef make_hindexed_block(std::int64_t length, Integers displacements, const Datatype& old);
// Displacements are bytes.
TypeRef make_struct(Integers lengths, Integers displacements, std::vector<TypeRef> types);
TypeRef make_resized(const Datatype& old, std::int64_t lower_bound, std::int64_t extent);
// Committed if `old` is.
TypeRef make_dup(const Datatype& old);

enum class ArrayOrder : std::uint8_t { c, fortran };

// Along one dimension of an array: `subsize` of its `size` cells, from `start`.
struct SubarrayAxis {
  std::int64_t size;
  std::int64_t subsize;
  std::int64_t start;
};

TypeRef make_subarray(std::span<const SubarrayAxis> axes, ArrayOrder order, const Datatype& old);

enum class Distribution : std::uint8_t { none, block, cyclic };

// How one dimension of an array is dealt out to one dimension of a grid of processes.
struct DarrayAxis {
  std::int64_t size;
  Distribution distribution;
  std::optional<std::int64_t> block;  // cells dealt at a time
  std::int64_t processes;
};

// The share of process `rank`, in a row-major grid of `processes` in all.
TypeRef make_darray(std::int64_t processes, std::int64_t rank, std::span<const DarrayAxis> axes,
                    ArrayOrder order, const Datatype& old);

// The least Fortran type with so many decimal digits and so wide a decimal exponent, committed. A
// negative number asks for nothing.
TypeRef make_f90_integer(int range);
TypeRef make_f90_real(int precision, int range);
TypeRef make_f90_complex(int precision, int range);

}  // namespace minimpi
