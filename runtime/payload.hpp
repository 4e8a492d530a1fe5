#pragma once

#include <cstddef>
#include <cstring>
#include <span>

#include "runtime/visibility.hpp"

namespace minimpi {

using Bytes = std::span<std::byte>;
using ConstBytes = std::span<const std::byte>;

// A message reaches its Layout in order, each byte once, in pieces that begin at multiples of
// this. So a layout that reduces sees whole elements whenever their size divides it. A piece's
// address has no particular alignment.
inline constexpr std::size_t kPieceGranule = 64;

// Maps the bytes of a message onto memory that is not one plain run. `offset` counts packed bytes.
class Layout {
 public:
  virtual void pack(const std::byte* base, std::size_t offset, Bytes out) const = 0;
  virtual void unpack(std::byte* base, std::size_t offset, ConstBytes in) const = 0;
  // Copies the first `size` bytes between two buffers of this layout in one pass, or declines.
  virtual bool copy_alike(const std::byte* /*from*/, std::byte* /*to*/,
                          std::size_t /*size*/) const {
    return false;
  }

 protected:
  ~Layout() = default;
};

// memcpy, without the call for the few bytes that latency-bound messages hold.
inline void copy_bytes(std::byte* to, const std::byte* from, std::size_t size) {
  if (size >= 8 && size <= 16) {
    std::memcpy(to, from, 8);
    std::memcpy(to + size - 8, from + size - 8, 8);
  } else if (size >= 4 && size < 8) {
    std::memcpy(to, from, 4);
    std::memcpy(to + size - 4, from + size - 4, 4);
  } else if (size != 0) {
    std::memcpy(to, from, size);
  }
}

// The bytes of a message: a span of memory, or a range of what a Layout packs. It owns nothing.
class Payload {
 public:
  Payload() = default;
  // One type serves both directions; sending never writes.
  Payload(const void* data, std::size_t size)
      : base_(static_cast<std::byte*>(const_cast<void*>(data))), size_(size) {}
  Payload(const void* base, std::size_t size, const Layout& layout) : Payload(base, size) {
    layout_ = &layout;
  }

  std::size_t size() const { return size_; }
  bool contiguous() const { return layout_ == nullptr; }
  // The first byte of a contiguous payload.
  std::byte* data() const { return base_ + offset_; }

  Payload slice(std::size_t offset, std::size_t size) const {
    Payload part = *this;
    part.offset_ += offset;
    part.size_ = size;
    return part;
  }

  void read(std::size_t offset, Bytes out) const {
    if (contiguous()) {
      copy_bytes(out.data(), data() + offset, out.size());
    } else {
      layout_->pack(base_, offset_ + offset, out);
    }
  }

  void write(std::size_t offset, ConstBytes in) const {
    if (contiguous()) {
      copy_bytes(data() + offset, in.data(), in.size());
    } else {
      layout_->unpack(base_, offset_ + offset, in);
    }
  }

 private:
  friend void copy(const Payload& from, const Payload& to);

  std::byte* base_ = nullptr;
  std::size_t size_ = 0;
  const Layout* layout_ = nullptr;
  std::size_t offset_ = 0;
};

// Copies all of `from` to the start of `to`, which must be at least as long.
MINIMPI_PUBLIC void copy(const Payload& from, const Payload& to);

}  // namespace minimpi
