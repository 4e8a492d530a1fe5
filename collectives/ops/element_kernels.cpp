// What each predefined operation means, and which kinds it is defined for.

#include <cfloat>
#include <climits>
#include <cstring>
#include <type_traits>

#include "collectives/ops/kernel.hpp"
#include "collectives/ops/short_floats.hpp"

namespace minimpi {
namespace {

#if LDBL_MANT_DIG == 113
using Quad = long double;
#else
using Quad = __float128;
#endif

// How an element lies in packed memory.
template <class T>
struct Packed {
  static constexpr std::size_t kSize = sizeof(T);

  static T load(const std::byte* from) {
    T value;
    std::memcpy(&value, from, kSize);
    return value;
  }
  static void store(std::byte* to, T value) {
    // x87 numbers have six bytes of padding, which must not differ from rank to rank.
    constexpr std::size_t kUsed =
        std::is_same_v<T, long double> && LDBL_MANT_DIG == 64 ? 10 : kSize;
    std::memcpy(to, &value, kUsed);
    if constexpr (kUsed != kSize) std::memset(to + kUsed, 0, kSize - kUsed);
  }
};

template <class First, class Second>
struct Packed<std::pair<First, Second>> {
  static constexpr std::size_t kSize = sizeof(First) + sizeof(Second);

  static std::pair<First, Second> load(const std::byte* from) {
    return {Packed<First>::load(from), Packed<Second>::load(from + sizeof(First))};
  }
  static void store(std::byte* to, std::pair<First, Second> value) {
    Packed<First>::store(to, value.first);
    Packed<Second>::store(to + sizeof(First), value.second);
  }
};

template <class T, T (*operation)(T, T)>
std::size_t element_loop(std::byte* out, const std::byte* left, const std::byte* right,
                         std::size_t bytes) {
  using P = Packed<T>;
  for (std::size_t at = 0; at < bytes; at += P::kSize) {
    P::store(out + at, operation(P::load(left + at), P::load(right + at)));
  }
  return bytes;
}

template <class Out, class In, class Arithmetic>
std::size_t division_loop(std::byte* out, const std::byte* in, std::size_t count, double divisor) {
  for (std::size_t i = 0; i < count; ++i) {
    const Arithmetic value = Packed<In>::load(in + i * sizeof(In));
    Packed<Out>::store(out + i * sizeof(Out), value / static_cast<Arithmetic>(divisor));
  }
  return count;
}

template <class Short, float (*operation)(float, float)>
Short in_float(Short a, Short b) {
  return operation(a, b);
}

// Integers are added and multiplied as unsigned ones, so they wrap; `1U *` keeps the narrow ones
// from being promoted to int.
template <class T>
T add(T a, T b) {
  return static_cast<T>(a + b);
}
template <class T>
T multiply(T a, T b) {
  return static_cast<T>(1U * a * b);
}
// Among equals, and when a NaN leaves them unordered, the left operand wins.
template <class T>
T lesser(T a, T b) {
  return b < a ? b : a;
}
template <class T>
T greater(T a, T b) {
  return a < b ? b : a;
}
template <class T>
T bits_of_both(T a, T b) {
  return a & b;
}
template <class T>
T bits_of_either(T a, T b) {
  return a | b;
}
template <class T>
T bits_of_one(T a, T b) {
  return a ^ b;
}
template <class T>
T both_true(T a, T b) {
  return a != 0 && b != 0;
}
template <class T>
T either_true(T a, T b) {
  return a != 0 || b != 0;
}
template <class T>
T one_true(T a, T b) {
  return (a != 0) != (b != 0);
}

template <class Complex>
Complex multiply_complex(Complex a, Complex b) {
  return {a.first * b.first - a.second * b.second, a.first * b.second + a.second * b.first};
}

// Of equal values, the one with the lower index wins.
template <class Pair>
Pair lesser_pair(Pair a, Pair b) {
  return b.first < a.first || (b.first == a.first && b.second < a.second) ? b : a;
}
template <class Pair>
Pair greater_pair(Pair a, Pair b) {
  return a.first < b.first || (b.first == a.first && b.second < a.second) ? b : a;
}

// Fills in the row of one kind. Kinds whose bits behave alike share a loop.
class KindRow {
 public:
  KindRow(KernelTable& table, Kind kind) : table_(table), kind_(kind) {}

  template <class T, class Unsigned = std::make_unsigned_t<T>>
  void integer() {
    element<T>(false);
    arithmetic<Unsigned>();
    ordered<T>();
    bitwise();
    logical<Unsigned>();
  }

  template <class T>
  void real() {
    element<T>(true);
    arithmetic<T>();
    ordered<T>();
    averaged<T, T>();
  }

  template <class T>
  void short_real() {
    element<T>(true);
    define<T, in_float<T, add>>(Builtin::sum);
    define<T, in_float<T, multiply>>(Builtin::product);
    define<T, in_float<T, lesser>>(Builtin::min);
    define<T, in_float<T, greater>>(Builtin::max);
    averaged<T, float>();
  }

  template <class T>
  void complex() {
    using Complex = std::pair<T, T>;
    element<Complex>(true);
    define<T, add>(Builtin::sum);
    define<Complex, multiply_complex>(Builtin::product);
  }

  template <class T>
  void boolean() {
    element<T>(false);
    logical<T>();
  }

  void byte() {
    element<std::byte>(false);
    bitwise();
  }

  template <class Value, class Index>
  void pair() {
    using Pair = std::pair<Value, Index>;
    element<Pair>(std::is_floating_point_v<Value>);
    define<Pair, lesser_pair>(Builtin::min_location);
    define<Pair, greater_pair>(Builtin::max_location);
  }

 private:
  template <class T>
  void element(bool order_sensitive) {
    blank_ = {.element_size = Packed<T>::kSize, .order_sensitive = order_sensitive};
  }

  template <class T, T (*operation)(T, T)>
  void define(Builtin op) {
    table_.at(op, kind_) = blank_;
    table_.at(op, kind_).elements = element_loop<T, operation>;
  }

  template <class T>
  void arithmetic() {
    define<T, add>(Builtin::sum);
    define<T, multiply>(Builtin::product);
  }

  template <class T>
  void ordered() {
    define<T, lesser>(Builtin::min);
    define<T, greater>(Builtin::max);
  }

  template <class T, class Sum>
  void averaged() {
    table_.averaging(kind_) = {{division_loop<Sum, T, Sum>, nullptr, sizeof(T), sizeof(Sum)},
                               {division_loop<T, Sum, Sum>, nullptr, sizeof(Sum), sizeof(T)}};
  }

  void bitwise() {
    define<std::byte, bits_of_both>(Builtin::bit_and);
    define<std::byte, bits_of_either>(Builtin::bit_or);
    define<std::byte, bits_of_one>(Builtin::bit_xor);
  }

  template <class T>
  void logical() {
    define<T, both_true>(Builtin::logical_and);
    define<T, either_true>(Builtin::logical_or);
    define<T, one_true>(Builtin::logical_xor);
  }

  KernelTable& table_;
  Kind kind_;
  Kernel blank_;
};

}  // namespace

KernelTable element_kernels() {
  KernelTable table;
  const auto row = [&](Kind kind) { return KindRow(table, kind); };

  row(Kind::int8).integer<std::int8_t>();
  row(Kind::int16).integer<std::int16_t>();
  row(Kind::int32).integer<std::int32_t>();
  row(Kind::int64).integer<std::int64_t>();
  row(Kind::int128).integer<__int128_t, __uint128_t>();
  row(Kind::uint8).integer<std::uint8_t>();
  row(Kind::uint16).integer<std::uint16_t>();
  row(Kind::uint32).integer<std::uint32_t>();
  row(Kind::uint64).integer<std::uint64_t>();
  row(Kind::character).integer<char>();
  row(Kind::byte).byte();

  row(Kind::float32).real<float>();
  row(Kind::float64).real<double>();
  row(Kind::long_double).real<long double>();
  row(Kind::float128).real<Quad>();
  row(Kind::complex_float32).complex<float>();
  row(Kind::complex_float64).complex<double>();
  row(Kind::complex_long_double).complex<long double>();
  row(Kind::complex_float128).complex<Quad>();
  row(Kind::float16).short_real<float16>();
  row(Kind::bfloat16).short_real<bfloat16>();
  row(Kind::complex_float16).complex<float16>();

  row(Kind::bool8).boolean<std::uint8_t>();
  row(Kind::bool16).boolean<std::uint16_t>();
  row(Kind::bool32).boolean<std::uint32_t>();
  row(Kind::bool64).boolean<std::uint64_t>();
  row(Kind::bool128).boolean<__uint128_t>();

  row(Kind::float_int).pair<float, int>();
  row(Kind::double_int).pair<double, int>();
  row(Kind::long_int).pair<long, int>();
  row(Kind::int_int).pair<int, int>();
  row(Kind::short_int).pair<short, int>();
  row(Kind::long_double_int).pair<long double, int>();
  row(Kind::float_float).pair<float, float>();
  row(Kind::double_double).pair<double, double>();
  return table;
}

}  // namespace minimpi
