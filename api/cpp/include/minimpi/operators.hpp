#pragma once

#include <array>
#include <bit>
#include <complex>
#include <minimpi/buffers.hpp>

#include "collectives/ops/op.hpp"
#include "collectives/ops/short_floats.hpp"
#include "datatype/predefined.hpp"

// The operation of a reduction is one of these, or any associative function T(T left, T right).
namespace minimpi {

inline constexpr Builtin sum = Builtin::sum;
inline constexpr Builtin product = Builtin::product;
inline constexpr Builtin min = Builtin::min;
inline constexpr Builtin max = Builtin::max;
inline constexpr Builtin bit_and = Builtin::bit_and;
inline constexpr Builtin bit_or = Builtin::bit_or;
inline constexpr Builtin bit_xor = Builtin::bit_xor;
inline constexpr Builtin logical_and = Builtin::logical_and;
inline constexpr Builtin logical_or = Builtin::logical_or;
inline constexpr Builtin logical_xor = Builtin::logical_xor;

// The mean of floating-point numbers. It never overflows, even where their sum would.
struct Average {};
inline constexpr Average average;

// A function gets its operands in order of rank, unless it is wrapped in this.
template <class Function>
struct Commutative : Function {};

template <class Function>
Commutative<Function> commutative(Function function) {
  return {std::move(function)};
}

namespace detail {

// The kind of number that T is, or is an array of. Anything else is bytes.
template <class T>
inline constexpr Predefined kNumber = Predefined::byte;
template <std::integral T>
requires(sizeof(T) <= 8) inline constexpr Predefined kNumber<T> =
    (std::is_signed_v<T>
         ? std::array{Predefined::int8, Predefined::int16, Predefined::int32, Predefined::int64}
         : std::array{Predefined::uint8, Predefined::uint16, Predefined::uint32,
                      Predefined::uint64})[std::countr_zero(sizeof(T))];
template <>
inline constexpr Predefined kNumber<bool> = Predefined::cxx_bool;
template <>
inline constexpr Predefined kNumber<float16> = Predefined::real2;
template <>
inline constexpr Predefined kNumber<bfloat16> = Predefined::bfloat16;
template <>
inline constexpr Predefined kNumber<float> = Predefined::c_float;
template <>
inline constexpr Predefined kNumber<double> = Predefined::c_double;
template <>
inline constexpr Predefined kNumber<long double> = Predefined::long_double;
template <>
inline constexpr Predefined kNumber<std::complex<float>> = Predefined::cxx_float_complex;
template <>
inline constexpr Predefined kNumber<std::complex<double>> = Predefined::cxx_double_complex;
template <class T, std::size_t N>
inline constexpr Predefined kNumber<std::array<T, N>> = kNumber<T>;

// An operation, tied to a type of element.
struct Reduction {
  Op op;
  Predefined number = Predefined::byte;
  bool may_throw = false;
  bool averages = false;  // `op` is then the sum
};

template <class T>
Reduction reduction_of(Builtin builtin) {
  static_assert(kNumber<T> != Predefined::byte || std::same_as<T, std::byte>,
                "built-in operations are for numbers; pass a function for other types");
  return {builtin, kNumber<T>};
}

template <class T>
Reduction reduction_of(Average /*unused*/) {
  return {.op = Builtin::sum, .number = kNumber<T>, .averages = true};
}

template <class T, class Function>
requires std::is_invocable_r_v<T, const Function&, const T&, const T&> Reduction
reduction_of(Function function, bool commutes = false) {
  static_assert(alignof(T) <= alignof(std::max_align_t));
  auto apply = [own = std::move(function)](const void* in, void* inout, std::int64_t count) {
    const T* left = static_cast<const T*>(in);
    T* right = static_cast<T*>(inout);
    for (std::int64_t i = 0; i < count; ++i) right[i] = own(left[i], std::as_const(right[i]));
  };
  return {Op::user(std::move(apply), commutes), Predefined::byte,
          !std::is_nothrow_invocable_v<const Function&, const T&, const T&>};
}

template <class T, class Function>
requires std::is_invocable_r_v<T, const Function&, const T&, const T&> Reduction
reduction_of(Commutative<Function> function) {
  return reduction_of<T, Function>(static_cast<Function&&>(function), true);
}

}  // namespace detail

// Something that can combine the elements of buffer B.
template <class Function, class B>
concept OperationFor = requires(Function function) {
  detail::reduction_of<detail::ElementOf<B>>(function);
};

// A buffer that can take the result of reducing buffer B.
template <class Result, class B>
concept ResultFor =
    Writable<Result> && std::same_as<detail::ElementOf<Result>, detail::ElementOf<B>>;

}  // namespace minimpi
