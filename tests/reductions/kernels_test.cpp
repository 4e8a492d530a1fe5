#include <gtest/gtest.h>

#include <cmath>
#include <complex>
#include <cstring>
#include <limits>
#include <random>

#include "collectives/ops/reducer.hpp"
#include "collectives/ops/short_floats.hpp"
#include "datatype/constructors.hpp"
#include "runtime/error.hpp"

namespace minimpi {
namespace {

template <class T>
T combined(Builtin op, Predefined type, T left, T right) {
  T out{};
  const auto payload = [&](T& value) { return TypedBuffer(&value, 1, predefined(type)).payload(); };
  Reducer(op, predefined(type)).combine(payload(out), payload(left), payload(right));
  return out;
}

template <class T>
void expect_integer_arithmetic(Predefined type) {
  using Limits = std::numeric_limits<T>;
  for (const T a : {T{0}, T{1}, T{100}, static_cast<T>(-1), Limits::min(), Limits::max()}) {
    for (const T b : {T{0}, T{2}, T{101}, static_cast<T>(-3), Limits::max()}) {
      const auto wide_a = static_cast<std::uint64_t>(+a);
      const auto wide_b = static_cast<std::uint64_t>(+b);
      const std::pair<Builtin, std::uint64_t> answers[] = {
          {Builtin::sum, wide_a + wide_b},     {Builtin::product, wide_a * wide_b},
          {Builtin::min, std::min(a, b)},      {Builtin::max, std::max(a, b)},
          {Builtin::bit_and, wide_a & wide_b}, {Builtin::bit_or, wide_a | wide_b},
          {Builtin::bit_xor, wide_a ^ wide_b}, {Builtin::logical_and, a && b},
          {Builtin::logical_or, a || b},       {Builtin::logical_xor, !a != !b}};
      for (const auto& [op, answer] : answers) {
        ASSERT_EQ(combined(op, type, a, b), static_cast<T>(answer))
            << name_of(op) << " of " << +a << " and " << +b << " as " << facts_of(type).name;
      }
    }
  }
}

TEST(Kernels, IntegersWrapAndKeepTheirSigns) {
  expect_integer_arithmetic<char>(Predefined::c_char);
  expect_integer_arithmetic<std::int8_t>(Predefined::int8);
  expect_integer_arithmetic<std::int16_t>(Predefined::int16);
  expect_integer_arithmetic<std::int32_t>(Predefined::int32);
  expect_integer_arithmetic<std::int64_t>(Predefined::int64);
  expect_integer_arithmetic<std::uint8_t>(Predefined::uint8);
  expect_integer_arithmetic<std::uint16_t>(Predefined::uint16);
  expect_integer_arithmetic<std::uint32_t>(Predefined::uint32);
  expect_integer_arithmetic<std::uint64_t>(Predefined::uint64);
  EXPECT_EQ(combined<std::uint8_t>(Builtin::sum, Predefined::uint8, 200, 100), 44);
  EXPECT_EQ(combined<std::int16_t>(Builtin::sum, Predefined::int16, 20000, 20000), -25536);
}

template <class T>
void expect_real_arithmetic(Predefined real, Predefined complex) {
  EXPECT_EQ(combined<T>(Builtin::sum, real, 1.5, -4), -2.5);
  EXPECT_EQ(combined<T>(Builtin::product, real, 1.5, -4), -6);
  EXPECT_EQ(combined<T>(Builtin::min, real, 1.5, -4), -4);
  EXPECT_EQ(combined<T>(Builtin::max, real, 1.5, -4), 1.5);
  using Complex = std::complex<T>;
  EXPECT_EQ(combined<Complex>(Builtin::sum, complex, {1, 2}, {3, 5}), Complex(4, 7));
  EXPECT_EQ(combined<Complex>(Builtin::product, complex, {1, 2}, {3, 5}), Complex(-7, 11));
  EXPECT_TRUE(Reducer(Builtin::max, predefined(real)).order_sensitive());
}

TEST(Kernels, RealAndComplexNumbers) {
  expect_real_arithmetic<float>(Predefined::c_float, Predefined::c_float_complex);
  expect_real_arithmetic<double>(Predefined::c_double, Predefined::c_double_complex);
  expect_real_arithmetic<long double>(Predefined::long_double, Predefined::c_long_double_complex);
}

template <class Value, class Index = int>
void expect_locations(Predefined type) {
  using Pair = ValueIndex<Value, Index>;
  const auto index = [&](Builtin op, Pair a, Pair b) { return combined(op, type, a, b).index; };
  EXPECT_EQ(index(Builtin::min_location, {-1, 5}, {2, 3}), 5);
  EXPECT_EQ(index(Builtin::max_location, {-1, 5}, {2, 7}), 7);
  for (const Builtin op : {Builtin::min_location, Builtin::max_location}) {
    EXPECT_EQ(index(op, {2, 5}, {2, 3}), 3);
    EXPECT_EQ(index(op, {2, 3}, {2, 5}), 3);
  }
}

TEST(Kernels, Locations) {
  expect_locations<float>(Predefined::float_int);
  expect_locations<double>(Predefined::double_int);
  expect_locations<long>(Predefined::long_int);
  expect_locations<int>(Predefined::two_int);
  expect_locations<short>(Predefined::short_int);
  expect_locations<long double>(Predefined::long_double_int);
  expect_locations<float, float>(Predefined::two_real);
  expect_locations<double, double>(Predefined::two_double_precision);
}

// Random words, mixed with zeros, ties and small numbers of each floating-point width.
std::vector<std::byte> awkward_operand(std::mt19937_64& random, std::size_t bytes, bool with_nans) {
  const std::uint64_t specials[] = {0,
                                    1,
                                    std::uint64_t{1} << 63,
                                    std::bit_cast<std::uint64_t>(1.1),
                                    std::bit_cast<std::uint64_t>(std::array{1.1F, -3.3F}),
                                    std::bit_cast<std::uint64_t>(std::array{1.1F, 2.0F}),
                                    with_nans ? UINT64_MAX : 0};
  std::vector<std::byte> operand(bytes + 8);
  for (std::size_t at = 0; at < bytes; at += 8) {
    // Exponents stay near 1. Arithmetic on a NaN gives a NaN, but not always the same one.
    const std::uint64_t word = random() % 2 == 0
                                   ? specials[random() % std::size(specials)]
                                   : (random() & 0xbfffffffbfffffff) | 0x3e0000003e000000;
    std::memcpy(&operand[at], &word, 8);
  }
  return operand;
}

void expect_same_at_any_length(const Kernel& kernel, bool with_nans, std::mt19937_64& random) {
  const std::size_t longest = 130 * std::size_t{kernel.element_size};
  const auto left = awkward_operand(random, longest, with_nans);
  const auto right = awkward_operand(random, longest, with_nans);
  std::vector<std::byte> expected(longest);
  kernel.elements(expected.data(), left.data(), right.data(), longest);

  std::vector<std::byte> shifted(longest + 64);
  std::vector<std::byte> out(longest + 65);
  for (std::size_t bytes = 0; bytes <= longest; bytes += kernel.element_size) {
    std::byte* operand = &shifted[random() % 64];
    std::byte* result = &out[random() % 64];
    std::memcpy(operand, left.data(), bytes);
    std::memcpy(result, right.data(), bytes);
    result[bytes] = std::byte{0x5a};
    kernel(result, operand, result, bytes);
    ASSERT_EQ(std::memcmp(result, expected.data(), bytes), 0) << bytes << " bytes";
    ASSERT_EQ(result[bytes], std::byte{0x5a});
  }
}

TEST(Kernels, VectorsAgreeWithElementsAtAnyLengthAndAlignment) {
  std::mt19937_64 random(1);
  for (const AddVectorLoops add_loops : vector_instruction_sets()) {
    KernelTable table = element_kernels();
    add_loops(table);
    ASSERT_NE(table.at(Builtin::sum, Kind::float64).vectors, nullptr);
    for (int kind = 0; kind <= static_cast<int>(Kind::double_double); ++kind) {
      for (std::size_t number = 0; number < kBuiltinCount; ++number) {
        const auto op = static_cast<Builtin>(number);
        const Kernel& kernel = table.at(op, static_cast<Kind>(kind));
        if (kernel.elements == nullptr || kernel.vectors == nullptr) continue;
        SCOPED_TRACE(fmt::format("{} on kind {}", name_of(op), kind));
        const bool is_arithmetic = op == Builtin::sum || op == Builtin::product;
        // These operands hold NaNs of 16 bits by chance; the next test leaves those out.
        if (is_arithmetic && kernel.element_size == 2 && kernel.order_sensitive) continue;
        expect_same_at_any_length(kernel, !is_arithmetic, random);
      }
    }
  }
}

template <class Short>
Short with_bits(unsigned bits) {
  return std::bit_cast<Short>(static_cast<std::uint16_t>(bits));
}

// Every finite number is what its fields say. What lies between two goes to the nearer, or the
// even.
template <class Short>
void expect_conversions(int fraction_bits, int bias) {
  const auto value_of = [&](unsigned bits) {
    const int exponent = static_cast<int>(bits >> fraction_bits);
    const unsigned one = 1U << fraction_bits;
    return std::ldexp(bits % one + (exponent != 0 ? one : 0),
                      std::max(exponent, 1) - bias - fraction_bits);
  };
  const unsigned infinity = 0x7fffU >> fraction_bits << fraction_bits;
  for (unsigned bits = 0; bits < infinity; ++bits) {
    ASSERT_EQ(float{with_bits<Short>(bits)}, value_of(bits));
    ASSERT_EQ(Short(static_cast<float>(-value_of(bits))).bits, bits | 0x8000);
    const auto tie = static_cast<float>((value_of(bits) + value_of(bits + 1)) / 2);
    ASSERT_EQ(Short(tie).bits, bits + bits % 2);
    ASSERT_EQ(Short(std::nextafter(tie, 0.0F)).bits, bits);
    ASSERT_EQ(Short(std::nextafter(tie, INFINITY)).bits, bits + 1);
  }
  EXPECT_EQ(float{Short(-INFINITY)}, -INFINITY);
  for (const std::uint32_t nan : {0x7f800001U, 0xffffffffU}) {
    EXPECT_TRUE(std::isnan(float{Short(std::bit_cast<float>(nan))}));
  }
}

TEST(Kernels, ShortFloatsRoundToTheNearest) {
  expect_conversions<float16>(10, 15);
  expect_conversions<bfloat16>(7, 127);
  EXPECT_EQ(combined<float16>(Builtin::sum, Predefined::real2, 2048, 3), 2052.0F);
  EXPECT_EQ(combined<bfloat16>(Builtin::product, Predefined::bfloat16, 1.5F, -4), -6.0F);
  EXPECT_EQ(combined<bfloat16>(Builtin::min, Predefined::bfloat16, -1, -4), -4.0F);
  EXPECT_EQ(combined<float16>(Builtin::max, Predefined::real2, -1, -4), -1.0F);
}

// Each of the 65,536 numbers meets a random one, which is never a NaN.
template <class Short>
void expect_vectors_agree_on_every_number(const KernelTable& table, Kind kind) {
  std::mt19937 random(2);
  std::vector<Short> left, right;
  for (unsigned bits = 0; bits <= 0xffff; ++bits) {
    left.push_back(with_bits<Short>(bits));
    const auto other = with_bits<Short>(random());
    right.push_back(std::isnan(float{other}) ? Short(1) : other);
  }
  const ConstBytes a = std::as_bytes(std::span(left));
  const ConstBytes b = std::as_bytes(std::span(right));
  std::vector<std::byte> expected(a.size()), actual(a.size()), floats(2 * a.size());
  for (const Builtin op : {Builtin::sum, Builtin::product, Builtin::min, Builtin::max}) {
    table.at(op, kind).elements(expected.data(), a.data(), b.data(), a.size());
    table.at(op, kind)(actual.data(), a.data(), b.data(), a.size());
    EXPECT_TRUE(actual == expected) << name_of(op);
  }
  const auto& [before_sum, after_sum] = table.averaging(kind);
  before_sum.elements(floats.data(), a.data(), left.size(), 4);
  after_sum.elements(expected.data(), floats.data(), left.size(), 0.75);
  before_sum(floats.data(), a.data(), left.size(), 4);
  after_sum(actual.data(), floats.data(), left.size(), 0.75);
  EXPECT_TRUE(actual == expected);
}

TEST(Kernels, VectorsAgreeWithElementsOnEveryShortFloat) {
  for (const AddVectorLoops add_loops : vector_instruction_sets()) {
    KernelTable table = element_kernels();
    add_loops(table);
    expect_vectors_agree_on_every_number<float16>(table, Kind::float16);
    expect_vectors_agree_on_every_number<bfloat16>(table, Kind::bfloat16);
  }
}

TEST(Reducer, NamesWhatItRefuses) {
  try {
    const Reducer reducer(Builtin::bit_and, predefined(Predefined::c_double));
    FAIL();
  } catch (const Error& error) {
    EXPECT_EQ(error.fault(), Fault::invalid_op);
    EXPECT_STREQ(error.what(), "MPI_BAND is not defined for MPI_DOUBLE");
  }
}

TEST(Combining, TakesPiecesCutAnywhere) {
  using Element = std::complex<long double>;  // the largest
  const Reducer reducer(Builtin::sum, predefined(Predefined::cxx_long_double_complex));
  const std::vector<Element> message(100, {1, 2});
  const ConstBytes bytes = std::as_bytes(std::span(message));
  for (const std::size_t cut : {1, 5, 33, 64, 3200}) {
    std::vector<Element> held(message.size(), {10, 20});
    const Payload sums{held.data(), bytes.size()};
    const Combining sink(reducer, sums, sums, Incoming::left);
    for (std::size_t at = 0; at < bytes.size(); at += cut) {
      sink.payload().write(at, bytes.subspan(at, std::min(cut, bytes.size() - at)));
    }
    EXPECT_EQ(held, std::vector<Element>(message.size(), {11, 22})) << cut;
  }
}

// Three ints that run backwards with gaps between them, so nothing lies as it is packed.
TEST(Combining, GivesAUsersFunctionTheMessageOnEitherSide) {
  const TypeRef type = make_vector(3, 1, -2, predefined(Predefined::c_int));
  type->commit();
  const Op subtract = Op::user(
      [](const void* in, void* inout, std::int64_t count) {
        ASSERT_EQ(reinterpret_cast<std::uintptr_t>(in) % alignof(int), 0U);
        for (std::int64_t at = 0; at < 5 * count; at += 5) {
          for (const std::int64_t back : {0, 2, 4}) {
            int& right = static_cast<int*>(inout)[at - back];
            right = static_cast<const int*>(in)[at - back] - right;
          }
        }
      },
      false);
  const Reducer reducer(subtract, *type);
  constexpr int kCount = 4000;
  const std::vector<int> message(3 * kCount, 10);

  for (const Incoming side : {Incoming::left, Incoming::right}) {
    for (const std::size_t cut : {12, 48000}) {
      std::vector<int> held(5 * kCount, 3);
      const Payload typed = TypedBuffer(&held[4], kCount, *type).payload();
      const Combining sink(reducer, typed, typed, side);
      const ConstBytes bytes = std::as_bytes(std::span(message));
      for (std::size_t at = 0; at < bytes.size(); at += cut) {
        sink.absorb(at, bytes.subspan(at, std::min(cut, bytes.size() - at)));
      }
      for (std::size_t at = 0; at < held.size(); ++at) {
        ASSERT_EQ(held[at], at % 5 % 2 == 1 ? 3 : side == Incoming::left ? 7 : -7) << at;
      }
    }
  }
}

}  // namespace
}  // namespace minimpi
