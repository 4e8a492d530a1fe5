#pragma once

#include <bit>
#include <cstdint>

// Floating-point numbers of 16 bits, which C++20 lacks. They convert to float exactly, and from it
// by rounding to the nearest, with ties to even. Arithmetic on them is done in float.
namespace minimpi {

// IEEE 754's half precision: 5 bits of exponent and 10 of fraction. The largest is 65,504.
struct float16 {
  float16() = default;
  constexpr float16(float value) {
    const auto wide = std::bit_cast<std::uint32_t>(value);
    bits = static_cast<std::uint16_t>((wide >> 16 & 0x8000) | narrow(wide & 0x7fffffff));
  }

  constexpr operator float() const {
    const std::uint32_t sign = std::uint32_t{bits} >> 15 << 31;
    return std::bit_cast<float>(sign | widen(bits & 0x7fffU));
  }

  std::uint16_t bits;

 private:
  // The difference between the biases of the two exponents, in a float's place for it.
  static constexpr std::uint32_t kRebias = (127 - 15) << 23;

  static constexpr std::uint32_t narrow(std::uint32_t magnitude) {
    const auto value = std::bit_cast<float>(magnitude);
    if (magnitude > 0x7f800000) return 0x7e00 | (magnitude >> 13 & 0x3ff);  // a quiet NaN
    if (value >= 65520) return 0x7c00;                                      // infinity
    // Floats near 0.5 are 2^-24 apart, as subnormal numbers are, so this sum does the rounding.
    if (value < 0x1p-14F) return std::bit_cast<std::uint32_t>(value + 0.5F) & 0x7ff;
    return (magnitude - kRebias + 0xfff + (magnitude >> 13 & 1)) >> 13;
  }

  static constexpr std::uint32_t widen(std::uint32_t magnitude) {
    if (magnitude >= 0x7c00) return 0x7f800000 | magnitude << 13;  // infinity or a NaN
    if (magnitude >= 0x400) return (magnitude << 13) + kRebias;
    return std::bit_cast<std::uint32_t>(static_cast<float>(magnitude) * 0x1p-24F);  // subnormal
  }
};

// The upper half of a float: all of its range, with 7 bits of fraction.
struct bfloat16 {
  bfloat16() = default;
  constexpr bfloat16(float value) {
    const auto wide = std::bit_cast<std::uint32_t>(value);
    const bool is_nan = (wide & 0x7fffffff) > 0x7f800000;  // which rounding could make infinite
    bits = static_cast<std::uint16_t>(
        (is_nan ? wide | 0x400000 : wide + 0x7fff + (wide >> 16 & 1)) >> 16);
  }

  constexpr operator float() const { return std::bit_cast<float>(std::uint32_t{bits} << 16); }

  std::uint16_t bits;
};

}  // namespace minimpi
