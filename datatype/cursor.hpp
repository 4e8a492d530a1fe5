#pragma once

#include <span>

#include "datatype/datatype.hpp"

namespace minimpi {

// A position in the packed bytes of a buffer. It can stop anywhere, inside an element too, and it
// holds no other state, so seeking is free.
class Cursor {
 public:
  explicit Cursor(const TypedBuffer& buffer) : buffer_(buffer) {}

  std::size_t remaining() const { return buffer_.size() - position_; }
  void seek(std::size_t position) { position_ = std::min(position, buffer_.size()); }

  // Lists the next runs of memory without touching them, and returns how many. Runs that meet are
  // listed as one.
  std::size_t segments(std::span<Bytes> out);

 private:
  TypedBuffer buffer_;
  std::size_t position_ = 0;
};

}  // namespace minimpi
