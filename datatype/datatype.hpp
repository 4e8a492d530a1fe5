#pragma once

#include <algorithm>
#include <array>
#include <atomic>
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

inline constexpr std::int64_t kAnyCount = std::numeric_limits<std::int64_t>::max();

// All that can be said of a type without walking it.
struct Measures {
  std::int64_t size = 0;
  std::int64_t contiguous_count = kAnyCount;  // 0, 1 or any: how many instances are one run
  Bounds true_bounds;
  Bounds bounds;
  std::int64_t elements = 0;  // a pair counts twice
  std::int64_t external_size = 0;
  std::int64_t runs = 0;  // as its description has them, before any are fused
  int alignment = 1;
  int depth = 0;                 // levels of nesting
  bool explicit_bounds = false;  // planted by resizing, here or further in
  std::optional<Kind> kind;
  std::optional<Predefined> element;  // the only predefined type in it
};

// The least count whose size or addresses might not fit 63 bits.
constexpr std::uint64_t count_limit(const Measures& type) {
  const auto magnitude = [](std::int64_t value) {
    return value < 0 ? -static_cast<std::uint64_t>(value) : static_cast<std::uint64_t>(value);
  };
  const std::uint64_t step =
      std::max({magnitude(type.size), magnitude(type.bounds.extent()), std::uint64_t{1}});
  const std::uint64_t reach =
      std::max({magnitude(type.true_bounds.lower), magnitude(type.true_bounds.upper),
                magnitude(type.true_bounds.extent())});
  constexpr std::uint64_t kMost = kAnyCount;
  return std::min(kMost / step, (kMost - std::min(reach, kMost)) / step + 1) + 1;
}

struct Derivation;
class Plan;

// Where the elements of a message lie in memory. A predefined type lives for ever, and a derived
// one (constructors.hpp) as long as a TypeRef names it. Threads may share it.
class Datatype {
 public:
  constexpr explicit Datatype(const Measures& measures)
      : count_limit_(count_limit(measures)), measures_(measures) {}
  Datatype(const Measures& measures, Derivation& derivation)
      : derivation_(&derivation), measures_(measures) {}
  Datatype(const Datatype&) = delete;
  Datatype& operator=(const Datatype&) = delete;

  // Bytes of data in one instance, without its gaps.
  std::int64_t size() const { return measures_.size; }
  // The distance from one instance to the next. It may be zero or negative.
  std::int64_t extent() const { return measures_.bounds.extent(); }
  const Bounds& bounds() const { return measures_.bounds; }
  // Where the data lies, whatever padding and resizing say.
  const Bounds& true_bounds() const { return measures_.true_bounds; }
  // Whether this many instances are one run of bytes, in packing order, from true_bounds().lower.
  bool contiguous(std::int64_t count = kAnyCount) const {
    return count <= measures_.contiguous_count;
  }
  // The kind of all its elements, unless they are mixed. A pair is one element.
  std::optional<Kind> kind() const { return measures_.kind; }
  const Measures& measures() const { return measures_; }

  bool is_predefined() const { return derivation_ == nullptr; }
  // Which predefined type it is.
  Predefined name() const;
  // How a derived type was made.
  const Derivation& derivation() const { return *derivation_; }

  // Lets buffers use the type. Doing so again changes nothing.
  void commit() const;
  bool committed() const { return count_limit_.load(std::memory_order_relaxed) != 0; }
  // The plan that moves any number of instances. It is compiled when first asked for, since many
  // types are contiguous or only serve to make others.
  const Plan& plan() const;
  // That plan, or the Interpreter of a small type that has none yet.
  const Layout& layout() const {
    const Layout* compiled = plan_.load(std::memory_order_acquire);
    return compiled != nullptr ? *compiled : find_layout();
  }

  // Throws unless the type is committed and `count` is neither negative nor overflowing.
  void check_count(std::int64_t count) const {
    if (static_cast<std::uint64_t>(count) >= count_limit_.load(std::memory_order_relaxed))
        [[unlikely]] {
      refuse_count(count);
    }
  }

 private:
  friend class TypeRef;

  [[noreturn]] void refuse_count(std::int64_t count) const;
  const Layout& find_layout() const;

  std::atomic<std::uint64_t> count_limit_ = 0;  // until it is committed
  std::atomic<const Layout*> plan_ = nullptr;
  Derivation* derivation_ = nullptr;
  Measures measures_;
};

extern const std::array<Datatype, kPredefinedCount> kPredefinedTypes;

constexpr const Datatype& predefined(Predefined name) {
  return kPredefinedTypes[static_cast<std::size_t>(name)];
}

inline Predefined Datatype::name() const {
  return static_cast<Predefined>(this - kPredefinedTypes.data());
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
  std::size_t size() const { return static_cast<std::size_t>(count * type->size()); }
  bool contiguous() const { return type->contiguous(count); }

  [[gnu::always_inline]] Payload payload() const {
    if (contiguous()) [[likely]] {
      return {displace(address, type->true_bounds().lower), size()};
    }
    return {address, size(), type->layout()};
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
    const Bounds& one = type->true_bounds();
    return last < 0 ? Bounds{one.lower + last, one.upper} : Bounds{one.lower, one.upper + last};
  }

  std::byte* address = nullptr;
  std::int64_t count = 0;
  const Datatype* type = &predefined(Predefined::byte);
};

}  // namespace minimpi
