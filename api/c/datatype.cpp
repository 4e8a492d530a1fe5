#include "api/c/datatype.hpp"

#include <map>

#include "api/c/arguments.hpp"
#include "api/c/binding_support.hpp"
#include "api/c/diagnosis/origins.hpp"
#include "datatype/derivation.hpp"
#include "runtime/support/lasting.hpp"

namespace minimpi::c {
namespace {

// The numbers that the standard ABI gives them, and four of our own at the end of its range. mpi.h
// casts these, so they are not constants there.
constexpr std::array<std::pair<std::uintptr_t, Predefined>, kPredefinedCount> kTypeHandles{
    {{0x201, Predefined::aint},
     {0x202, Predefined::count},
     {0x203, Predefined::offset},
     {0x207, Predefined::packed},
     {0x208, Predefined::c_short},
     {0x209, Predefined::c_int},
     {0x20a, Predefined::c_long},
     {0x20b, Predefined::long_long},
     {0x20c, Predefined::unsigned_short},
     {0x20d, Predefined::unsigned_int},
     {0x20e, Predefined::unsigned_long},
     {0x20f, Predefined::unsigned_long_long},
     {0x210, Predefined::c_float},
     {0x212, Predefined::c_float_complex},
     {0x213, Predefined::cxx_float_complex},
     {0x214, Predefined::c_double},
     {0x216, Predefined::c_double_complex},
     {0x217, Predefined::cxx_double_complex},
     {0x218, Predefined::logical},
     {0x219, Predefined::integer},
     {0x21a, Predefined::real},
     {0x21b, Predefined::complex},
     {0x21c, Predefined::double_precision},
     {0x21d, Predefined::double_complex},
     {0x21e, Predefined::character},
     {0x220, Predefined::long_double},
     {0x224, Predefined::c_long_double_complex},
     {0x225, Predefined::cxx_long_double_complex},
     {0x228, Predefined::float_int},
     {0x229, Predefined::double_int},
     {0x22a, Predefined::long_int},
     {0x22b, Predefined::two_int},
     {0x22c, Predefined::short_int},
     {0x22d, Predefined::long_double_int},
     {0x230, Predefined::two_real},
     {0x231, Predefined::two_double_precision},
     {0x232, Predefined::two_integer},
     {0x238, Predefined::c_bool},
     {0x239, Predefined::cxx_bool},
     {0x23c, Predefined::wchar},
     {0x240, Predefined::int8},
     {0x241, Predefined::uint8},
     {0x243, Predefined::c_char},
     {0x244, Predefined::signed_char},
     {0x245, Predefined::unsigned_char},
     {0x247, Predefined::byte},
     {0x248, Predefined::int16},
     {0x249, Predefined::uint16},
     {0x250, Predefined::int32},
     {0x251, Predefined::uint32},
     {0x258, Predefined::int64},
     {0x259, Predefined::uint64},
     {0x2c0, Predefined::logical1},
     {0x2c1, Predefined::integer1},
     {0x2c8, Predefined::logical2},
     {0x2c9, Predefined::integer2},
     {0x2ca, Predefined::real2},
     {0x2d0, Predefined::logical4},
     {0x2d1, Predefined::integer4},
     {0x2d2, Predefined::real4},
     {0x2d3, Predefined::complex4},
     {0x2d8, Predefined::logical8},
     {0x2d9, Predefined::integer8},
     {0x2da, Predefined::real8},
     {0x2db, Predefined::complex8},
     {0x2e0, Predefined::logical16},
     {0x2e1, Predefined::integer16},
     {0x2e2, Predefined::real16},
     {0x2e3, Predefined::complex16},
     {0x2eb, Predefined::complex32},
     {0x2fc, Predefined::c_float16},
     {0x2fd, Predefined::c_float16_complex},
     {0x2fe, Predefined::cxx_float16_complex},
     {0x2ff, Predefined::bfloat16}}};

bool is_f90(const Datatype& type) {
  return type.derivation().recipe.combiner >= Combiner::f90_integer;
}

// Equal arguments must give the same handle.
MPI_Datatype publish_f90(TypeRef type) {
  auto& handles = lasting(
      [] { return std::map<std::pair<Combiner, std::vector<std::int64_t>>, MPI_Datatype>(); });
  const Recipe& recipe = type->derivation().recipe;
  MPI_Datatype& handle = handles[{recipe.combiner, recipe.arguments}];
  if (handle == nullptr) handle = datatypes.insert({std::move(type), nullptr});
  return handle;
}

}  // namespace

constinit const std::array<const Datatype*, 256> kTypesByHandle = [] {
  std::array<const Datatype*, 256> types{};
  for (const auto& [number, name] : kTypeHandles)
    types[number - kFirstTypeHandle] = &predefined(name);
  return types;
}();

void check_low_address(const void* address, MPI_Count count, const Datatype& type) {
  if (count == 0 || type.size() == 0) return;
  if (address == MPI_IN_PLACE)
    reject(MPI_ERR_BUFFER, "MPI_IN_PLACE is not allowed for this buffer");
  if (address == to_pointer(BadBuffer::section_too_small)) {
    reject(MPI_ERR_BUFFER, "the array section is too small for a count of {}", count);
  }
  if (address == to_pointer(BadBuffer::section_splits_items)) {
    reject(MPI_ERR_BUFFER, "in this call, no item of the datatype may span a gap of the section");
  }
  if (type.true_bounds().lower < kLeastAddress) {
    reject(MPI_ERR_BUFFER, "the buffer is null, but its count is {}", count);
  }
}

TypeNotes& notes_of(MPI_Datatype handle) {
  const Datatype& type = to_datatype(handle);
  if (!type.is_predefined()) {
    std::unique_ptr<TypeNotes>& notes = datatypes.at(handle).notes;
    if (!notes) notes = std::make_unique<TypeNotes>();
    return *notes;
  }
  auto& of_predefined = lasting([] { return std::map<Predefined, TypeNotes>(); });
  const auto [place, is_new] = of_predefined.try_emplace(type.name());
  if (is_new) place->second.name = facts_of(type.name()).name;
  return place->second;
}

MPI_Datatype publish(TypeRef type) {
  if (type->is_predefined()) {
    const auto named = [&](const auto& row) { return row.second == type->name(); };
    return handle_from<MPI_Datatype>(std::ranges::find_if(kTypeHandles, named)->first);
  }
  type->derivation().serialized = true;  // by the lock that every call holds
  return is_f90(*type) ? publish_f90(std::move(type))
                       : hand_out(datatypes, {std::move(type), nullptr});
}

void free_datatype(MPI_Datatype& handle) {
  const Datatype& type = to_datatype(handle);
  if (type.is_predefined() || is_f90(type)) {
    reject(MPI_ERR_TYPE, "a predefined datatype cannot be freed");
  }
  if (TypeNotes* notes = datatypes.at(handle).notes.get()) notes->attributes.clear(handle);
  datatypes.erase(handle);
  handle = MPI_DATATYPE_NULL;
}

}  // namespace minimpi::c
