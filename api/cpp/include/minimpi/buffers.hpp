#pragma once

#include <concepts>
#include <memory>
#include <minimpi/limit.hpp>
#include <ranges>
#include <type_traits>
#include <vector>

#include "runtime/payload.hpp"

// What operations take as data: a contiguous range of plain values, one plain value, or a View of
// scattered ones. Each converts to Input or Output by itself.
namespace minimpi {

class Datatype;
class Input;

// Travels as its bytes. Pointers and spans are left out, since they mean nothing elsewhere.
template <class T>
concept Plain = std::is_trivially_copyable_v<T> && !std::is_pointer_v<T> &&
                !std::is_null_pointer_v<T> && !std::ranges::borrowed_range<T>;

template <class R>
concept PlainRange = std::ranges::contiguous_range<R> && std::ranges::sized_range<R> &&
    Plain<std::ranges::range_value_t<R>>;

// A container, such as a string or a vector, whose length can travel with it.
template <class R>
concept Resizable = PlainRange<R> && requires(R range) {
  range.resize(std::size_t{});
};

// What an operation can return.
template <class T>
concept Value = Plain<T> || Resizable<T>;

// Elements of type T, laid out as a Type says. Type::over makes one.
template <class T>
struct View {
  Payload payload;
  std::shared_ptr<const Datatype> type;
  std::size_t packed_element_size = sizeof(T);  // less if the view has only some fields of T
};

namespace detail {

template <class B>
struct Contents {};
template <class T>
requires(!std::same_as<std::remove_cv_t<T>, Input> && !std::derived_from<T, Input> &&
         Plain<std::remove_cv_t<T>> && !std::ranges::range<T>) struct Contents<T> {
  using Element = T;
};
template <PlainRange R>
struct Contents<R> {
  using Element = std::remove_reference_t<std::ranges::range_reference_t<R>>;
};
template <class T>
struct Contents<View<T>> {
  using Element = T;
};
template <class T>
struct Contents<const View<T>> : Contents<View<T>> {};

// Const if the buffer cannot be written.
template <class B>
using StoredIn = typename Contents<std::remove_reference_t<B>>::Element;
template <class B>
using ElementOf = std::remove_cv_t<StoredIn<B>>;

template <class B>
concept IsView = std::same_as<std::remove_cvref_t<B>, View<StoredIn<B>>>;

}  // namespace detail

template <class B>
concept Readable = requires {
  typename detail::StoredIn<B>;
};

// Its memory is still there when the call has returned.
template <class B>
concept Lasting = Readable<B> &&
    (std::is_lvalue_reference_v<B> || std::ranges::borrowed_range<B> || detail::IsView<B>);

// A lone duration is taken for the Limit.
template <class B>
concept Writable =
    Lasting<B> && !std::is_const_v<detail::StoredIn<B>> && !std::convertible_to<B, Limit>;

// Data that an operation reads. It owns nothing.
class Input {
 public:
  Input() = default;
  template <Readable B>
  Input(B&& data) : element_size(sizeof(detail::ElementOf<B>)) {  // NOLINT(bugprone-forwarding-*)
    if constexpr (detail::IsView<B>) {
      payload = data.payload;
      type = data.type.get();
      packed_element_size = data.packed_element_size;
    } else if constexpr (std::ranges::range<B>) {
      payload = {std::ranges::data(data), std::ranges::size(data) * element_size};
    } else {
      payload = {std::addressof(data), element_size};
    }
  }

  Payload payload;
  std::size_t element_size = 1;
  std::size_t packed_element_size = element_size;  // as the other members see it
  const Datatype* type = nullptr;                  // of a View
};

// Data that a nonblocking operation reads, so not a temporary.
struct LastingInput : Input {
  LastingInput() = default;
  template <Lasting B>
  LastingInput(B&& data) : Input(data) {}  // NOLINT(bugprone-forwarding-*)
};

// Data that an operation writes. It is never resized.
struct Output : Input {
  Output() = default;
  template <Writable B>
  Output(B&& data) : Input(data) {}  // NOLINT(bugprone-forwarding-*)
};

// One buffer for each member or neighbour, such as a vector of vectors or of spans.
template <class Each>
struct BufferList : std::vector<Input> {
  BufferList() = default;
  BufferList(std::initializer_list<Each> blocks)
      : std::vector<Input>(blocks.begin(), blocks.end()) {}
  template <std::ranges::range R>
  requires std::convertible_to<std::ranges::range_reference_t<R>, Each> &&
      (std::ranges::borrowed_range<R> || Lasting<std::ranges::range_value_t<R>>)
          BufferList(R&& blocks) {  // NOLINT(bugprone-forwarding-*)
    for (auto&& block : blocks) push_back(block);
  }
};

using Inputs = BufferList<LastingInput>;
using Outputs = BufferList<Output>;

}  // namespace minimpi
