#pragma once

#include <cstdint>

#include "runtime/error.hpp"

// Arithmetic on the sizes and displacements that users give.
namespace minimpi::checked {

[[noreturn, gnu::cold, gnu::noinline]] inline void overflow(std::int64_t left, char operation,
                                                            std::int64_t right) {
  fail(Fault::invalid_count, "the datatype is too large: {} {} {} overflows 63 bits", left,
       operation, right);
}

inline std::int64_t add(std::int64_t left, std::int64_t right) {
  std::int64_t result = 0;
  if (__builtin_add_overflow(left, right, &result)) overflow(left, '+', right);
  return result;
}

inline std::int64_t subtract(std::int64_t left, std::int64_t right) {
  std::int64_t result = 0;
  if (__builtin_sub_overflow(left, right, &result)) overflow(left, '-', right);
  return result;
}

inline std::int64_t multiply(std::int64_t left, std::int64_t right) {
  std::int64_t result = 0;
  if (__builtin_mul_overflow(left, right, &result)) overflow(left, '*', right);
  return result;
}

}  // namespace minimpi::checked
