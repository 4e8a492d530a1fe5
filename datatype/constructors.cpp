#include "datatype/constructors.hpp"

#include <functional>

#include "datatype/checked.hpp"
#include "datatype/derivation.hpp"

namespace minimpi {
namespace {

void check_block_count(std::int64_t count) {
  if (count < 0) fail(Fault::invalid_count, "count {} is negative", count);
}

void check_one_per_block(const Integers& lengths, std::int64_t size, std::string_view what) {
  if (size != lengths.size()) {
    fail(Fault::invalid_argument, "there are {} block lengths but {} {}", lengths.size(), size,
         what);
  }
}

TypeRef derive_listed(Combiner combiner, Integers&& lengths, Integers&& displacements,
                      std::int64_t unit, const Datatype& old) {
  check_one_per_block(lengths, displacements.size(), "displacements");
  return derive({combiner, TypeRef(old)},
                {std::move(lengths), std::move(displacements), unit, TypeRef(old)});
}

TypeRef derive_strided(Combiner combiner, std::int64_t count, std::int64_t length,
                       std::int64_t stride, std::int64_t unit, const Datatype& old) {
  check_block_count(count);
  return derive_listed(combiner, Integers::progression(count, length),
                       Integers::progression(count, 0, stride), unit, old);
}

TypeRef derive_equal_blocks(Combiner combiner, std::int64_t length, Integers&& displacements,
                            std::int64_t unit, const Datatype& old) {
  Integers lengths = Integers::progression(displacements.size(), length);
  return derive_listed(combiner, std::move(lengths), std::move(displacements), unit, old);
}

struct FortranReal {
  int precision;
  int range;
  Predefined real;
  Predefined complex;
};

const FortranReal& select_real_kind(int precision, int range) {
  static constexpr std::array<FortranReal, 4> kKinds{{
      {6, 37, Predefined::real4, Predefined::complex8},
      {15, 307, Predefined::real8, Predefined::complex16},
      {std::numeric_limits<long double>::digits10, 4931, Predefined::long_double,
       Predefined::c_long_double_complex},
      {33, 4931, Predefined::real16, Predefined::complex32},
  }};
  for (const FortranReal& kind : kKinds) {
    if (precision <= kind.precision && range <= kind.range && (precision >= 0 || range >= 0)) {
      return kind;
    }
  }
  fail(Fault::invalid_argument, "no real type has precision {} and range {}", precision, range);
}

TypeRef derive_f90(Combiner combiner, std::vector<std::int64_t> arguments, Predefined element) {
  TypeRef type = derive({combiner, {}, std::move(arguments)}, single_block(predefined(element)));
  type->commit();
  return type;
}

}  // namespace

TypeRef make_contiguous(std::int64_t count, const Datatype& old) {
  check_block_count(count);
  return derive({Combiner::contiguous, TypeRef(old)}, single_block(old, count));
}

TypeRef make_vector(std::int64_t count, std::int64_t length, std::int64_t stride,
                    const Datatype& old) {
  return derive_strided(Combiner::vector, count, length, stride, old.extent(), old);
}

TypeRef make_hvector(std::int64_t count, std::int64_t length, std::int64_t stride,
                     const Datatype& old) {
  return derive_strided(Combiner::hvector, count, length, stride, 1, old);
}

TypeRef make_indexed(Integers lengths, Integers displacements, const Datatype& old) {
  return derive_listed(Combiner::indexed, std::move(lengths), std::move(displacements),
                       old.extent(), old);
}

TypeRef make_hindexed(Integers lengths, Integers displacements, const Datatype& old) {
  return derive_listed(Combiner::hindexed, std::move(lengths), std::move(displacements), 1, old);
}

TypeRef make_indexed_block(std::int64_t length, Integers displacements, const Datatype& old) {
  return derive_equal_blocks(Combiner::indexed_block, length, std::move(displacements),
                             old.extent(), old);
}

TypeRef make_hindexed_block(std::int64_t length, Integers displacements, const Datatype& old) {
  return derive_equal_blocks(Combiner::hindexed_block, length, std::move(displacements), 1, old);
}

TypeRef make_struct(Integers lengths, Integers displacements, std::vector<TypeRef> types) {
  check_one_per_block(lengths, displacements.size(), "displacements");
  check_one_per_block(lengths, std::ssize(types), "types");
  TypeBlocks blocks{std::move(lengths), std::move(displacements), 1, {}};
  if (!types.empty() &&
      std::ranges::adjacent_find(types, std::not_equal_to{}, &TypeRef::get) == types.end()) {
    blocks.common_type = types.front();
  } else {
    blocks.types = std::move(types);
  }
  return derive({Combiner::structure}, std::move(blocks));
}

TypeRef make_resized(const Datatype& old, std::int64_t lower_bound, std::int64_t extent) {
  return derive({Combiner::resized, TypeRef(old)}, single_block(old),
                Bounds{lower_bound, checked::add(lower_bound, extent)});
}

TypeRef make_dup(const Datatype& old) {
  TypeRef type = derive({Combiner::dup, TypeRef(old)}, single_block(old));
  if (old.committed()) type->commit();
  return type;
}

TypeRef make_f90_integer(int range) {
  static constexpr std::array<std::pair<int, Predefined>, 5> kKinds{{{2, Predefined::integer1},
                                                                     {4, Predefined::integer2},
                                                                     {9, Predefined::integer4},
                                                                     {18, Predefined::integer8},
                                                                     {38, Predefined::integer16}}};
  for (const auto& [digits, element] : kKinds) {
    if (range <= digits) return derive_f90(Combiner::f90_integer, {range}, element);
  }
  fail(Fault::invalid_argument, "no integer type has range {}", range);
}

TypeRef make_f90_real(int precision, int range) {
  return derive_f90(Combiner::f90_real, {precision, range},
                    select_real_kind(precision, range).real);
}

TypeRef make_f90_complex(int precision, int range) {
  return derive_f90(Combiner::f90_complex, {precision, range},
                    select_real_kind(precision, range).complex);
}

}  // namespace minimpi
