#pragma once

#include <algorithm>
#include <minimpi/buffers.hpp>
#include <span>

#include "runtime/visibility.hpp"

namespace minimpi {

// Along one dimension of a row-major array: `count` of its `size` cells, from `start`.
struct Slab {
  std::int64_t size = 0;
  std::int64_t start = 0;
  std::int64_t count = 0;
};

// Where the elements of a message lie, when they are not side by side. They are packed straight
// into the transport's buffers, so the other end may lay them out differently.
//
//   const Type column = Type::of<double>().strided(rows, 1, columns);
//   group.send(column.over(std::span(matrix).subspan(3)), 1);
//
// Lengths, strides and offsets count instances of the type that is called.
class MINIMPI_PUBLIC Type {
 public:
  template <Plain T>
  static Type of() {
    return bytes(sizeof(T));
  }

  // Only these members of a struct, without its padding and its other members.
  template <std::default_initializable Struct, Plain... Field>
  static Type of(Field Struct::*... fields) {
    const Struct sample{};
    const auto offset = [&](const void* field) {
      return static_cast<const char*>(field) - reinterpret_cast<const char*>(&sample);
    };
    const std::vector<std::int64_t> sizes{sizeof(Field)...};
    const std::vector<std::int64_t> offsets{offset(std::addressof(sample.*fields))...};
    Type type = bytes(1).indexed(sizes, offsets).with_extent(sizeof(Struct));
    // Fields of one size are elements of that size. A mixture is one element.
    const auto [least, most] = std::minmax({element_size_of<Field>()...});
    type.packed_element_size_ = least == most ? most : (sizeof(Field) + ...);
    return type;
  }

  // `count` runs of `length` instances, each `stride` after the last.
  Type strided(std::int64_t count, std::int64_t length, std::int64_t stride) const;
  Type indexed(const std::vector<std::int64_t>& lengths,
               const std::vector<std::int64_t>& offsets) const;
  Type subarray(const std::vector<Slab>& dimensions) const;
  // The same data, with the next instance this many bytes on.
  Type with_extent(std::int64_t bytes) const;

  // Bytes of data in one instance.
  std::size_t size() const;

  // `count` instances, from the start of `memory`. Throws if they would not lie within it.
  template <PlainRange R>
  requires std::ranges::borrowed_range<R>
  auto over(R&& memory, std::int64_t count = 1) const {
    View<detail::StoredIn<R>> view{place(Input(memory).payload, count), type_};
    if (packed_element_size_ != 0) view.packed_element_size = packed_element_size_;
    return view;
  }

 private:
  explicit Type(const Datatype& type, std::size_t packed_element_size = 0);
  template <class Field>
  static constexpr std::size_t element_size_of() {
    if constexpr (PlainRange<Field>) {
      return sizeof(std::ranges::range_value_t<Field>);
    } else {
      return sizeof(Field);
    }
  }
  static Type bytes(std::size_t count);
  Payload place(const Payload& memory, std::int64_t count) const;

  std::shared_ptr<const Datatype> type_;
  std::size_t packed_element_size_;  // 0 if elements travel as they lie in memory
};

}  // namespace minimpi
