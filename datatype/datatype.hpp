#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <utility>

#include "datatype/predefined.hpp"
#include "runtime/payload.hpp"

namespace minimpi {

// `address + bytes`. As integers, because the address may be null and the bytes absolute.
inline std::byte* displace(const void* address, std::int64_t bytes) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return reinterpret_cast<std::byte*>(reinterpret_cast<std::uintptr_t>(address) +
                                      static_cast<std::uintptr_t>(bytes));
}

// The bytes from `lower` up to `upper`, relative to a buffer's address.
struct Bounds {
  std::int64_t lower = 0;
  std::int64_t upper = 0;

  constexpr std::int64_t extent() const { return upper - lower; }
};

struct Derivation;

// Where the elements of a message lie in memory. A predefined type lives for ever, and a derived
// one as long as a TypeRef names it.
class Datatype {
 public:
  // Bytes of data in one instance, without its gaps.
  std::int64_t size() const { return size_; }
  // The distance from one instance to the next. It may be zero or negative.
  std::int64_t extent() const { return bounds_.extent(); }
  const Bounds& bounds() const { return bounds_; }
  // Where the data lies, whatever padding and resizing say.
  const Bounds& true_bounds() const { return true_bounds_; }

  // Whether this many instances are one run of bytes, in packing order, from true_bounds().lower.
  bool contiguous(std::int64_t count = kAnyCount) const { return count <= contiguous_count_; }
  bool is_predefined() const { return derivation_ == nullptr; }
  // Only a committed type can move data.
  bool committed() const { return layout_ != nullptr; }
  // The kind of all its elements, unless they are mixed. A pair is one element.
  std::optional<Kind> kind() const { return kind_; }

 private:
  friend class TypeRef;
  friend struct TypedBuffer;
  friend struct TypeBuilder;

  static constexpr std::int64_t kAnyCount = std::numeric_limits<std::int64_t>::max();

  std::int64_t size_ = 0;
  std::int64_t contiguous_count_ = kAnyCount;
  Bounds true_bounds_;
  Bounds bounds_;
  const Layout* layout_ = nullptr;
  Derivation* derivation_ = nullptr;
  std::optional<Kind> kind_;
};

extern const std::array<Datatype, kPredefinedCount> kPredefinedTypes;

constexpr const Datatype& predefined(Predefined name) {
  return kPredefinedTypes[static_cast<std::size_t>(name)];
}

// Keeps a type alive. For a predefined type that costs one branch.
class TypeRef {
 public:
  TypeRef() = default;
  explicit TypeRef(const Datatype& type) : type_(&type) {
    if (counted()) retain();
  }
  TypeRef(const TypeRef& other) : type_(other.type_) {
    if (counted()) retain();
  }
  TypeRef(TypeRef&& other) noexcept : type_(std::exchange(other.type_, nullptr)) {}
  TypeRef& operator=(TypeRef other) noexcept {
    std::swap(type_, other.type_);
    return *this;
  }
  ~TypeRef() {
    if (counted()) release();
  }

  const Datatype* get() const { return type_; }
  const Datatype& operator*() const { return *type_; }
  const Datatype* operator->() const { return type_; }

 private:
  bool counted() const { return type_ != nullptr && !type_->is_predefined(); }
  void retain() const;
  void release() const;

  const Datatype* type_ = nullptr;
};

// `count` instances of a committed type, the first at `address`. It owns nothing: whoever uses it,
// or its payload, after the call that gave it holds a TypeRef as well.
struct TypedBuffer {
  TypedBuffer() = default;
  // One type serves both directions, as Payload does.
  TypedBuffer(const void* first, std::int64_t instances, const Datatype& of)
      : address(static_cast<std::byte*>(const_cast<void*>(first))), count(instances), type(&of) {}

  // Packed bytes.
  std::size_t size() const { return static_cast<std::size_t>(count * type->size_); }
  bool contiguous() const { return type->contiguous(count); }

  Payload payload() const {
    if (contiguous()) [[likely]] {
      return {displace(address, type->true_bounds_.lower), size()};
    }
    return {address, size(), *type->layout_};
  }

  // `instances` instances, starting `first` extents from the address. Both may lie past `count`.
  TypedBuffer slice(std::int64_t first, std::int64_t instances) const {
    return {displace(address, first * type->extent()), instances, *type};
  }

  // The memory that holds the data. Scratch for a like buffer needs `footprint().extent()` bytes,
  // and its address is `displace(scratch, -footprint().lower)`.
  Bounds footprint() const {
    if (count == 0) return {};
    const std::int64_t last = (count - 1) * type->extent();
    const Bounds& one = type->true_bounds_;
    return last < 0 ? Bounds{one.lower + last, one.upper} : Bounds{one.lower, one.upper + last};
  }

  std::byte* address = nullptr;
  std::int64_t count = 0;
  const Datatype* type = &predefined(Predefined::byte);
};

}  // namespace minimpi
