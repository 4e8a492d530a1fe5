#include "datatype/predefined.hpp"

#include <algorithm>
#include <utility>

#include "datatype/datatype.hpp"

namespace minimpi {
namespace {

static_assert(sizeof(long) == 8 && sizeof(long double) == 16 && sizeof(wchar_t) == 4,
              "the table holds the sizes of 64-bit Linux");

constexpr PredefinedFacts scalar_of(Predefined id, std::string_view name, Kind kind, int width,
                                    int external_width = 0) {
  return {id, name, kind, 1, width, external_width == 0 ? width : external_width, std::nullopt};
}

constexpr PredefinedFacts complex_of(Predefined id, std::string_view name, Kind kind, int width) {
  return {id, name, kind, 2, width, width, std::nullopt};
}

constexpr PredefinedFacts pair_of(Predefined id, std::string_view name, Kind kind, Predefined value,
                                  Predefined index) {
  return {id, name, kind, 0, 0, 0, ValueIndex<Predefined, Predefined>{value, index}};
}

constexpr std::array<PredefinedFacts, kPredefinedCount> kFacts{
    scalar_of(Predefined::byte, "MPI_BYTE", Kind::byte, 1),
    scalar_of(Predefined::packed, "MPI_PACKED", Kind::opaque, 1),
    scalar_of(Predefined::c_char, "MPI_CHAR", Kind::character, 1),
    scalar_of(Predefined::wchar, "MPI_WCHAR", Kind::opaque, 4, 2),
    scalar_of(Predefined::signed_char, "MPI_SIGNED_CHAR", Kind::int8, 1),
    scalar_of(Predefined::unsigned_char, "MPI_UNSIGNED_CHAR", Kind::uint8, 1),
    scalar_of(Predefined::c_short, "MPI_SHORT", Kind::int16, 2),
    scalar_of(Predefined::unsigned_short, "MPI_UNSIGNED_SHORT", Kind::uint16, 2),
    scalar_of(Predefined::c_int, "MPI_INT", Kind::int32, 4),
    scalar_of(Predefined::unsigned_int, "MPI_UNSIGNED", Kind::uint32, 4),
    scalar_of(Predefined::c_long, "MPI_LONG", Kind::int64, 8, 4),
    scalar_of(Predefined::unsigned_long, "MPI_UNSIGNED_LONG", Kind::uint64, 8, 4),
    scalar_of(Predefined::long_long, "MPI_LONG_LONG_INT", Kind::int64, 8),
    scalar_of(Predefined::unsigned_long_long, "MPI_UNSIGNED_LONG_LONG", Kind::uint64, 8),
    scalar_of(Predefined::int8, "MPI_INT8_T", Kind::int8, 1),
    scalar_of(Predefined::int16, "MPI_INT16_T", Kind::int16, 2),
    scalar_of(Predefined::int32, "MPI_INT32_T", Kind::int32, 4),
    scalar_of(Predefined::int64, "MPI_INT64_T", Kind::int64, 8),
    scalar_of(Predefined::uint8, "MPI_UINT8_T", Kind::uint8, 1),
    scalar_of(Predefined::uint16, "MPI_UINT16_T", Kind::uint16, 2),
    scalar_of(Predefined::uint32, "MPI_UINT32_T", Kind::uint32, 4),
    scalar_of(Predefined::uint64, "MPI_UINT64_T", Kind::uint64, 8),
    scalar_of(Predefined::aint, "MPI_AINT", Kind::int64, 8),
    scalar_of(Predefined::count, "MPI_COUNT", Kind::int64, 8),
    scalar_of(Predefined::offset, "MPI_OFFSET", Kind::int64, 8),
    scalar_of(Predefined::c_bool, "MPI_C_BOOL", Kind::bool8, 1),
    scalar_of(Predefined::cxx_bool, "MPI_CXX_BOOL", Kind::bool8, 1),
    scalar_of(Predefined::c_float, "MPI_FLOAT", Kind::float32, 4),
    scalar_of(Predefined::c_double, "MPI_DOUBLE", Kind::float64, 8),
    scalar_of(Predefined::long_double, "MPI_LONG_DOUBLE", Kind::long_double, 16),
    complex_of(Predefined::c_float_complex, "MPI_C_COMPLEX", Kind::complex_float32, 4),
    complex_of(Predefined::c_double_complex, "MPI_C_DOUBLE_COMPLEX", Kind::complex_float64, 8),
    complex_of(Predefined::c_long_double_complex, "MPI_C_LONG_DOUBLE_COMPLEX",
               Kind::complex_long_double, 16),
    complex_of(Predefined::cxx_float_complex, "MPI_CXX_FLOAT_COMPLEX", Kind::complex_float32, 4),
    complex_of(Predefined::cxx_double_complex, "MPI_CXX_DOUBLE_COMPLEX", Kind::complex_float64, 8),
    complex_of(Predefined::cxx_long_double_complex, "MPI_CXX_LONG_DOUBLE_COMPLEX",
               Kind::complex_long_double, 16),
    scalar_of(Predefined::character, "MPI_CHARACTER", Kind::opaque, 1),
    scalar_of(Predefined::logical, "MPI_LOGICAL", Kind::bool32, 4),
    scalar_of(Predefined::logical1, "MPI_LOGICAL1", Kind::bool8, 1),
    scalar_of(Predefined::logical2, "MPI_LOGICAL2", Kind::bool16, 2),
    scalar_of(Predefined::logical4, "MPI_LOGICAL4", Kind::bool32, 4),
    scalar_of(Predefined::logical8, "MPI_LOGICAL8", Kind::bool64, 8),
    scalar_of(Predefined::logical16, "MPI_LOGICAL16", Kind::bool128, 16),
    scalar_of(Predefined::integer, "MPI_INTEGER", Kind::int32, 4),
    scalar_of(Predefined::integer1, "MPI_INTEGER1", Kind::int8, 1),
    scalar_of(Predefined::integer2, "MPI_INTEGER2", Kind::int16, 2),
    scalar_of(Predefined::integer4, "MPI_INTEGER4", Kind::int32, 4),
    scalar_of(Predefined::integer8, "MPI_INTEGER8", Kind::int64, 8),
    scalar_of(Predefined::integer16, "MPI_INTEGER16", Kind::int128, 16),
    scalar_of(Predefined::real, "MPI_REAL", Kind::float32, 4),
    scalar_of(Predefined::double_precision, "MPI_DOUBLE_PRECISION", Kind::float64, 8),
    scalar_of(Predefined::real2, "MPI_REAL2", Kind::float16, 2),
    scalar_of(Predefined::real4, "MPI_REAL4", Kind::float32, 4),
    scalar_of(Predefined::real8, "MPI_REAL8", Kind::float64, 8),
    scalar_of(Predefined::real16, "MPI_REAL16", Kind::float128, 16),
    complex_of(Predefined::complex, "MPI_COMPLEX", Kind::complex_float32, 4),
    complex_of(Predefined::double_complex, "MPI_DOUBLE_COMPLEX", Kind::complex_float64, 8),
    complex_of(Predefined::complex4, "MPI_COMPLEX4", Kind::complex_float16, 2),
    complex_of(Predefined::complex8, "MPI_COMPLEX8", Kind::complex_float32, 4),
    complex_of(Predefined::complex16, "MPI_COMPLEX16", Kind::complex_float64, 8),
    complex_of(Predefined::complex32, "MPI_COMPLEX32", Kind::complex_float128, 16),
    pair_of(Predefined::float_int, "MPI_FLOAT_INT", Kind::float_int, Predefined::c_float,
            Predefined::c_int),
    pair_of(Predefined::double_int, "MPI_DOUBLE_INT", Kind::double_int, Predefined::c_double,
            Predefined::c_int),
    pair_of(Predefined::long_int, "MPI_LONG_INT", Kind::long_int, Predefined::c_long,
            Predefined::c_int),
    pair_of(Predefined::two_int, "MPI_2INT", Kind::int_int, Predefined::c_int, Predefined::c_int),
    pair_of(Predefined::short_int, "MPI_SHORT_INT", Kind::short_int, Predefined::c_short,
            Predefined::c_int),
    pair_of(Predefined::long_double_int, "MPI_LONG_DOUBLE_INT", Kind::long_double_int,
            Predefined::long_double, Predefined::c_int),
    pair_of(Predefined::two_real, "MPI_2REAL", Kind::float_float, Predefined::real,
            Predefined::real),
    pair_of(Predefined::two_double_precision, "MPI_2DOUBLE_PRECISION", Kind::double_double,
            Predefined::double_precision, Predefined::double_precision),
    pair_of(Predefined::two_integer, "MPI_2INTEGER", Kind::int_int, Predefined::integer,
            Predefined::integer),
    scalar_of(Predefined::c_float16, "MPIX_C_FLOAT16", Kind::float16, 2),
    complex_of(Predefined::c_float16_complex, "MPIX_C_SHORT_FLOAT_COMPLEX", Kind::complex_float16,
               2),
    complex_of(Predefined::cxx_float16_complex, "MPIX_CXX_SHORT_FLOAT_COMPLEX",
               Kind::complex_float16, 2),
    scalar_of(Predefined::bfloat16, "MPIX_BFLOAT16", Kind::bfloat16, 2),
};

static_assert(std::ranges::is_sorted(kFacts, {}, &PredefinedFacts::id));

constexpr const PredefinedFacts& facts_at(Predefined id) {
  return kFacts[static_cast<std::size_t>(id)];
}

constexpr Measures measure_number(const PredefinedFacts& facts) {
  Measures type;
  type.size = std::int64_t{facts.parts} * facts.width;
  type.bounds = type.true_bounds = {0, type.size};
  type.elements = type.runs = 1;
  type.external_size = std::int64_t{facts.parts} * facts.external_width;
  type.alignment = facts.width;
  return type;
}

constexpr Measures measure_pair(const PredefinedFacts& value, const PredefinedFacts& index) {
  Measures type;
  type.alignment = std::max(value.width, index.width);
  type.size = value.width + index.width;
  type.true_bounds = {0, type.alignment + index.width};
  type.bounds = {0, std::int64_t{2} * type.alignment};
  if (type.size != type.bounds.upper) {
    type.contiguous_count = type.size == type.true_bounds.upper ? 1 : 0;
  }
  type.elements = type.runs = 2;
  type.external_size = value.external_width + index.external_width;
  return type;
}

constexpr Measures measure_predefined(const PredefinedFacts& facts) {
  Measures type = facts.pair
                      ? measure_pair(facts_at(facts.pair->value), facts_at(facts.pair->index))
                      : measure_number(facts);
  type.kind = std::optional{facts.kind};
  type.element = std::optional{facts.id};
  return type;
}

}  // namespace

constinit const std::array<Datatype, kPredefinedCount> kPredefinedTypes =
    []<std::size_t... I>(std::index_sequence<I...>) {
  return std::array{Datatype(measure_predefined(kFacts[I]))...};
}
(std::make_index_sequence<kPredefinedCount>{});

const PredefinedFacts& facts_of(Predefined id) { return facts_at(id); }

}  // namespace minimpi
