// The operations of element_kernels.cpp on whole vectors, bit for bit. Highway compiles this file
// once for each instruction set.

#include <climits>
#include <initializer_list>
#include <type_traits>

#include "collectives/ops/kernel.hpp"
#include "collectives/ops/short_floats.hpp"
#include "datatype/instruction_set.hpp"

// Reductions wait for memory, so further instruction sets would only cost compile time.
#define HWY_DISABLED_TARGETS (~(HWY_AVX3 | HWY_AVX2 | HWY_BASELINE_TARGETS))
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "collectives/ops/vector_kernels.cpp"
#include <hwy/foreach_target.h>  // must precede highway.h
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace minimpi::HWY_NAMESPACE {
#if HWY_TARGET != HWY_SCALAR && HWY_TARGET != HWY_EMU128
namespace {

namespace hn = hwy::HWY_NAMESPACE;

template <class T>
using Lanes = hn::ScalableTag<T>;
template <class T>
using Vector = hn::Vec<Lanes<T>>;

// How numbers that are stored as T get into a vector and back. Those of 16 bits become floats. They
// are moved as bytes, because the addresses need not suit T.
template <class T>
struct Stored {
  using Lane = T;
  static HWY_INLINE Vector<T> load(const std::byte* from) {
    return hn::BitCast(
        Lanes<T>(), hn::LoadU(Lanes<std::uint8_t>(), reinterpret_cast<const std::uint8_t*>(from)));
  }
  static HWY_INLINE void store(std::byte* to, Vector<T> lanes) {
    const Lanes<std::uint8_t> raw;
    hn::StoreU(hn::BitCast(raw, lanes), raw, reinterpret_cast<std::uint8_t*>(to));
  }
};

// Half a vector, whose lanes are half as wide as a float.
template <class T>
using ShortLanes = hn::Rebind<T, Lanes<float>>;
using ShortBytes = hn::Half<Lanes<std::uint8_t>>;

template <class T>
HWY_INLINE hn::Vec<ShortLanes<T>> load_short(const std::byte* from) {
  return hn::BitCast(ShortLanes<T>(),
                     hn::LoadU(ShortBytes(), reinterpret_cast<const std::uint8_t*>(from)));
}
template <class Shorts>
HWY_INLINE void store_short(std::byte* to, Shorts lanes) {
  hn::StoreU(hn::BitCast(ShortBytes(), lanes), ShortBytes(), reinterpret_cast<std::uint8_t*>(to));
}

template <>
struct Stored<float16> {
  using Lane = float;
  static HWY_INLINE Vector<float> load(const std::byte* from) {
    return hn::PromoteTo(Lanes<float>(), load_short<hwy::float16_t>(from));
  }
  static HWY_INLINE void store(std::byte* to, Vector<float> lanes) {
    store_short(to, hn::DemoteTo(ShortLanes<hwy::float16_t>(), lanes));
  }
};

template <>
struct Stored<bfloat16> {
  using Lane = float;
  static HWY_INLINE Vector<float> load(const std::byte* from) {
    const auto bits = hn::PromoteTo(Lanes<std::uint32_t>(), load_short<std::uint16_t>(from));
    return hn::BitCast(Lanes<float>(), hn::ShiftLeft<16>(bits));
  }
  // As bfloat16's constructor. Highway's own conversion cuts off where it should round.
  static HWY_INLINE void store(std::byte* to, Vector<float> lanes) {
    const Lanes<std::int32_t> words;
    const auto wide = hn::BitCast(words, lanes);
    const auto odd = hn::And(hn::ShiftRight<16>(wide), hn::Set(words, 1));
    const auto rounded = hn::IfThenElse(hn::RebindMask(words, hn::Eq(lanes, lanes)),
                                        hn::Add(hn::Add(wide, hn::Set(words, 0x7fff)), odd),
                                        hn::Or(wide, hn::Set(words, 0x400000)));
    store_short(to, hn::DemoteTo(ShortLanes<std::int16_t>(), hn::ShiftRight<16>(rounded)));
  }
};

template <class T>
using LaneOf = typename Stored<T>::Lane;

template <class T, Vector<LaneOf<T>> (*operation)(Vector<LaneOf<T>>, Vector<LaneOf<T>>)>
std::size_t vector_loop(std::byte* out, const std::byte* left, const std::byte* right,
                        std::size_t bytes) {
  const std::size_t width = hn::Lanes(Lanes<LaneOf<T>>()) * sizeof(T);
  std::size_t at = 0;
  for (; at + width <= bytes; at += width) {
    Stored<T>::store(out + at, operation(Stored<T>::load(left + at), Stored<T>::load(right + at)));
  }
  return at;
}

template <class Out, class In>
std::size_t division_loop(std::byte* out, const std::byte* in, std::size_t count, double divisor) {
  const Lanes<LaneOf<In>> lanes;
  const auto by = hn::Set(lanes, static_cast<LaneOf<In>>(divisor));
  std::size_t at = 0;
  for (; at + hn::Lanes(lanes) <= count; at += hn::Lanes(lanes)) {
    Stored<Out>::store(out + at * sizeof(Out), hn::Div(Stored<In>::load(in + at * sizeof(In)), by));
  }
  return at;
}

template <class T>
HWY_INLINE Vector<T> add(Vector<T> a, Vector<T> b) {
  return hn::Add(a, b);
}

template <class T>
HWY_INLINE Vector<T> multiply(Vector<T> a, Vector<T> b) {
  if constexpr (sizeof(T) == 1) {
    // There is no such instruction for bytes: do the even and the odd ones in 16 bits.
    const Lanes<std::uint16_t> wide;
    const auto x = hn::BitCast(wide, a);
    const auto y = hn::BitCast(wide, b);
    const auto even = hn::And(hn::Mul(x, y), hn::Set(wide, 0xff));
    const auto odd = hn::ShiftLeft<8>(hn::Mul(hn::ShiftRight<8>(x), hn::ShiftRight<8>(y)));
    return hn::BitCast(Lanes<T>(), hn::Or(even, odd));
  } else {
    return hn::Mul(a, b);
  }
}

// Not Min and Max, whose answer for a NaN depends on the processor.
template <class T>
HWY_INLINE Vector<T> lesser(Vector<T> a, Vector<T> b) {
  return hn::IfThenElse(hn::Lt(b, a), b, a);
}
template <class T>
HWY_INLINE Vector<T> greater(Vector<T> a, Vector<T> b) {
  return hn::IfThenElse(hn::Lt(a, b), b, a);
}

template <class T>
HWY_INLINE Vector<T> bits_of_both(Vector<T> a, Vector<T> b) {
  return hn::And(a, b);
}
template <class T>
HWY_INLINE Vector<T> bits_of_either(Vector<T> a, Vector<T> b) {
  return hn::Or(a, b);
}
template <class T>
HWY_INLINE Vector<T> bits_of_one(Vector<T> a, Vector<T> b) {
  return hn::Xor(a, b);
}

// A bitwise operation on operands that are first made 0 or 1.
template <class T, Vector<T> (*bitwise)(Vector<T>, Vector<T>)>
HWY_INLINE Vector<T> on_truth(Vector<T> a, Vector<T> b) {
  const Vector<T> one = hn::Set(Lanes<T>(), 1);
  return bitwise(hn::Min(a, one), hn::Min(b, one));
}

// Even lanes are real parts, and odd ones imaginary.
template <class T>
HWY_INLINE Vector<T> multiply_complex(Vector<T> a, Vector<T> b) {
  const Vector<T> by_real = hn::Mul(hn::DupEven(a), b);
  const Vector<T> by_imaginary = hn::Mul(hn::DupOdd(a), hn::Reverse2(Lanes<T>(), b));
  return hn::OddEven(hn::Add(by_real, by_imaginary), hn::Sub(by_real, by_imaginary));
}

// Even lanes are values, and odd ones indices of the same width.
template <class Value, class Index, bool kLesser>
HWY_INLINE Vector<Value> pick_pair(Vector<Value> a, Vector<Value> b) {
  const Lanes<Index> indices;
  const Vector<Value> value_a = hn::DupEven(a);
  const Vector<Value> value_b = hn::DupEven(b);
  const auto earlier =
      hn::Lt(hn::BitCast(indices, hn::DupOdd(b)), hn::BitCast(indices, hn::DupOdd(a)));
  const auto better = kLesser ? hn::Lt(value_b, value_a) : hn::Lt(value_a, value_b);
  const auto tie = hn::And(hn::Eq(value_a, value_b), hn::RebindMask(Lanes<Value>(), earlier));
  return hn::IfThenElse(hn::Or(better, tie), b, a);
}

// Gives loops to one kind's kernels. The element table decides which of them are legal.
struct VectorRow {
  template <class T, Vector<LaneOf<T>> (*operation)(Vector<LaneOf<T>>, Vector<LaneOf<T>>)>
  void define(Builtin op) const {
    table.at(op, kind).vectors = vector_loop<T, operation>;
  }

  template <class T, class Arithmetic = T>
  void number() const {
    define<Arithmetic, add<LaneOf<Arithmetic>>>(Builtin::sum);
    define<Arithmetic, multiply<LaneOf<Arithmetic>>>(Builtin::product);
    define<T, lesser<LaneOf<T>>>(Builtin::min);
    define<T, greater<LaneOf<T>>>(Builtin::max);
  }

  template <class T>
  void real() const {
    number<T>();
    table.averaging(kind).before_sum.vectors = division_loop<LaneOf<T>, T>;
    table.averaging(kind).after_sum.vectors = division_loop<T, LaneOf<T>>;
  }

  template <class T>
  void integer() const {
    using U = std::make_unsigned_t<T>;
    number<T, U>();
    define<std::uint8_t, bits_of_both<std::uint8_t>>(Builtin::bit_and);
    define<std::uint8_t, bits_of_either<std::uint8_t>>(Builtin::bit_or);
    define<std::uint8_t, bits_of_one<std::uint8_t>>(Builtin::bit_xor);
    define<U, on_truth<U, bits_of_both<U>>>(Builtin::logical_and);
    define<U, on_truth<U, bits_of_either<U>>>(Builtin::logical_or);
    define<U, on_truth<U, bits_of_one<U>>>(Builtin::logical_xor);
  }

  template <class T>
  void complex() const {
    define<T, add<T>>(Builtin::sum);
    define<T, multiply_complex<T>>(Builtin::product);
  }

  template <class Value, class Index>
  void pair() const {
    define<Value, pick_pair<Value, Index, true>>(Builtin::min_location);
    define<Value, pick_pair<Value, Index, false>>(Builtin::max_location);
  }

  KernelTable& table;
  Kind kind;
};

void add_vector_loops(KernelTable& table) {
  using Char = std::conditional_t<CHAR_MIN == 0, std::uint8_t, std::int8_t>;
  VectorRow{table, Kind::character}.integer<Char>();
  VectorRow{table, Kind::int8}.integer<std::int8_t>();
  VectorRow{table, Kind::int16}.integer<std::int16_t>();
  VectorRow{table, Kind::int32}.integer<std::int32_t>();
  VectorRow{table, Kind::int64}.integer<std::int64_t>();
  for (const Kind kind : {Kind::uint8, Kind::bool8, Kind::byte}) {
    VectorRow{table, kind}.integer<std::uint8_t>();
  }
  for (const Kind kind : {Kind::uint16, Kind::bool16})
    VectorRow{table, kind}.integer<std::uint16_t>();
  for (const Kind kind : {Kind::uint32, Kind::bool32})
    VectorRow{table, kind}.integer<std::uint32_t>();
  for (const Kind kind : {Kind::uint64, Kind::bool64})
    VectorRow{table, kind}.integer<std::uint64_t>();
  VectorRow{table, Kind::float32}.real<float>();
  VectorRow{table, Kind::float64}.real<double>();
  VectorRow{table, Kind::bfloat16}.real<bfloat16>();
  // Other targets have no instructions for these, and Highway's substitute rounds differently.
#if HWY_ARCH_ARM_A64 || (HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2)
  VectorRow{table, Kind::float16}.real<float16>();
#endif
  VectorRow{table, Kind::complex_float32}.complex<float>();
  VectorRow{table, Kind::complex_float64}.complex<double>();
  VectorRow{table, Kind::int_int}.pair<std::int32_t, std::int32_t>();
  VectorRow{table, Kind::float_int}.pair<float, std::int32_t>();
  VectorRow{table, Kind::float_float}.pair<float, float>();
  VectorRow{table, Kind::double_double}.pair<double, double>();
}

}  // namespace
#endif
}  // namespace minimpi::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace minimpi {

// Highway's own dispatch lives in its shared library, which takes milliseconds to load.
std::vector<AddVectorLoops> vector_instruction_sets() {
  std::vector<AddVectorLoops> sets;
#if HWY_TARGETS & HWY_AVX3
  if (best_instruction_set() >= InstructionSet::avx512) {
    sets.push_back(N_AVX3::add_vector_loops);
  }
#endif
#if HWY_TARGETS & HWY_AVX2
  if (best_instruction_set() >= InstructionSet::avx2) {
    sets.push_back(N_AVX2::add_vector_loops);
  }
#endif
#if HWY_STATIC_TARGET != HWY_SCALAR && HWY_STATIC_TARGET != HWY_EMU128
  sets.push_back(HWY_STATIC_DISPATCH(add_vector_loops));
#endif
  return sets;
}

}  // namespace minimpi
#endif
