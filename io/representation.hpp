#pragma once

#include <string>
#include <string_view>

#include "datatype/datatype.hpp"

namespace minimpi::io {

// How elements are stored in a file, when that is not as they are in memory. Its methods may be the
// program's own code, so only a thread that is in one of the program's calls uses them.
class Representation {
 public:
  virtual ~Representation() = default;

  // The bytes that one element takes in a file. The element is not a pair.
  virtual std::int64_t size_of(Predefined element) const = 0;
  // Both convert the first `elements` of the buffer.
  virtual void encode(const TypedBuffer& from, std::int64_t elements, std::byte* to) const = 0;
  virtual void decode(std::byte* from, std::int64_t elements, const TypedBuffer& to) const = 0;

  // The bytes that the buffer takes in a file.
  std::size_t stored_size(const TypedBuffer& buffer) const;
  // How many of the buffer's elements are whole in the first `size` of those.
  std::int64_t elements_within(const TypedBuffer& buffer, std::size_t size) const;
  // A type of bytes that lie in a file as the elements of `type` would. Displacements that were
  // given in extents follow the elements' new sizes; those given in bytes stay.
  TypeRef stored_type(const Datatype& type) const;
};

const Representation& external32();

}  // namespace minimpi::io
