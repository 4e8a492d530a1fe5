#pragma once

#include "datatype/datatype.hpp"

// MPI's portable format: big-endian, IEEE, no gaps, and a fixed size for each predefined type.
namespace minimpi {

inline std::size_t external32_size(const TypedBuffer& buffer) {
  return static_cast<std::size_t>(buffer.count * buffer.type->measures().external_size);
}

// Both move external32_size() bytes. A long has 4 bytes there and a wide character 2; a value that
// does not fit is an Error.
void pack_external32(const TypedBuffer& from, std::byte* out);
void unpack_external32(const std::byte* in, const TypedBuffer& to);

}  // namespace minimpi
