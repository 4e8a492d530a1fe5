#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

namespace minimpi {

// How an element is represented: what reductions dispatch on. Many predefined types share a kind.
enum class Kind : std::uint8_t {
  int8,
  int16,
  int32,
  int64,
  int128,
  uint8,
  uint16,
  uint32,
  uint64,
  float16,
  bfloat16,
  float32,
  float64,
  long_double,
  float128,
  // Complex numbers are named after their parts.
  complex_float16,
  complex_float32,
  complex_float64,
  complex_long_double,
  complex_float128,
  // C's bool and Fortran's logicals: zero is false.
  bool8,
  bool16,
  bool32,
  bool64,
  bool128,
  byte,
  character,  // C's char, which programs do reduce although the standard does not allow it
  opaque,     // no arithmetic: packed data, wide and Fortran characters
  // A value and an index, for minloc and maxloc. In memory they lie as a ValueIndex does; packed,
  // they lose its padding.
  float_int,
  double_int,
  long_int,
  int_int,
  short_int,
  long_double_int,
  float_float,
  double_double,
};

template <class Value, class Index = int>
struct ValueIndex {
  Value value;
  Index index;
};

// The predefined types, in the order of their table.
enum class Predefined : std::uint8_t {
  byte,
  packed,
  c_char,
  wchar,
  signed_char,
  unsigned_char,
  c_short,
  unsigned_short,
  c_int,
  unsigned_int,
  c_long,
  unsigned_long,
  long_long,
  unsigned_long_long,
  int8,
  int16,
  int32,
  int64,
  uint8,
  uint16,
  uint32,
  uint64,
  aint,
  count,
  offset,
  c_bool,
  cxx_bool,
  c_float,
  c_double,
  long_double,
  c_float_complex,
  c_double_complex,
  c_long_double_complex,
  cxx_float_complex,
  cxx_double_complex,
  cxx_long_double_complex,
  // Fortran's, with the sizes that its compilers choose by default.
  character,
  logical,
  logical1,
  logical2,
  logical4,
  logical8,
  logical16,
  integer,
  integer1,
  integer2,
  integer4,
  integer8,
  integer16,
  real,
  double_precision,
  real2,
  real4,
  real8,
  real16,
  complex,
  double_complex,
  complex4,
  complex8,
  complex16,
  complex32,
  // Pairs.
  float_int,
  double_int,
  long_int,
  two_int,
  short_int,
  long_double_int,
  two_real,
  two_double_precision,
  two_integer,
  // Beyond the standard.
  c_float16,
  c_float16_complex,
  cxx_float16_complex,
  bfloat16,
};

inline constexpr auto kPredefinedCount = static_cast<std::size_t>(Predefined::bfloat16) + 1;

struct PredefinedFacts {
  Predefined id;
  std::string_view name;
  Kind kind;
  // Anything but a pair is `parts` numbers, each `width` bytes here and `external_width` bytes in
  // the external32 format.
  int parts;
  int width;
  int external_width;
  std::optional<ValueIndex<Predefined, Predefined>> pair;
};

const PredefinedFacts& facts_of(Predefined id);

}  // namespace minimpi
