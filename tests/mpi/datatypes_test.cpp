// Making datatypes, and asking about them.
// ranks: 1

#include <climits>
#include <cstring>
#include <string>
#include <vector>

#include "harness.hpp"

namespace {

using Counts = std::vector<MPI_Count>;

// Size, lower bound, extent, true lower bound and true extent.
Counts measures_of(MPI_Datatype type) {
  Counts found(5);
  MPI_Type_size_x(type, &found[0]);
  MPI_Type_get_extent_c(type, &found[1], &found[2]);
  MPI_Type_get_true_extent_c(type, &found[3], &found[4]);
  return found;
}

std::string type_name_of(MPI_Datatype type) {
  char name[MPI_MAX_OBJECT_NAME];
  int length = 0;
  MPI_Type_get_name(type, name, &length);
  CHECK_EQ(length, std::strlen(name));
  return name;
}

struct Decoded {
  bool operator==(const Decoded&) const = default;

  int combiner = 0;
  std::vector<int> integers = {};
  std::vector<MPI_Aint> addresses = {};
  Counts large_counts = {};
  std::vector<MPI_Datatype> types = {MPI_INT};
};

Decoded decode(MPI_Datatype type) {
  Decoded found;
  MPI_Count integers = 0, addresses = 0, large_counts = 0, types = 0;
  MPI_Type_get_envelope_c(type, &integers, &addresses, &large_counts, &types, &found.combiner);
  found.integers.resize(integers);
  found.addresses.resize(addresses);
  found.large_counts.resize(large_counts);
  found.types.resize(types);
  // Claiming more room than there is must do no harm.
  MPI_Type_get_contents_c(type, integers + 9, addresses + 9, large_counts + 9, types + 9,
                          found.integers.data(), found.addresses.data(), found.large_counts.data(),
                          found.types.data());
  return found;
}

Decoded decode_and_free(MPI_Datatype type) {
  Decoded found = decode(type);
  MPI_Type_free(&type);
  return found;
}

// The type that a constructor makes from these arguments.
template <class Constructor, class... Arguments>
MPI_Datatype made_by(Constructor constructor, Arguments... arguments) {
  MPI_Datatype type = MPI_DATATYPE_NULL;
  constructor(arguments..., &type);
  return type;
}

const int kLengths[] = {2, 1};
const int kPlaces[] = {5, -3};
const MPI_Aint kOffsets[] = {16, 40};
const MPI_Datatype kMembers[] = {MPI_INT, MPI_CHAR};
const int kSizes[] = {7, 9};
const int kStarts[] = {3, 0};
const int kDistributions[] = {MPI_DISTRIBUTE_CYCLIC, MPI_DISTRIBUTE_BLOCK};
const int kDealt[] = {2, MPI_DISTRIBUTE_DFLT_DARG};
const int kGrid[] = {2, 3};

}  // namespace

MPI_CASE(predefined_types_have_their_names_and_sizes) {
#define CHECK_TYPE(type, ...)          \
  CHECK_EQ(type_name_of(type), #type); \
  CHECK_EQ(measures_of(type)[2], __VA_ARGS__)
  CHECK_TYPE(MPI_CHAR, 1);
  CHECK_TYPE(MPI_WCHAR, sizeof(wchar_t));
  CHECK_TYPE(MPI_UNSIGNED_SHORT, sizeof(short));
  CHECK_TYPE(MPI_LONG, sizeof(long));
  CHECK_TYPE(MPI_AINT, sizeof(MPI_Aint));
  CHECK_TYPE(MPI_C_BOOL, sizeof(bool));
  CHECK_TYPE(MPI_C_LONG_DOUBLE_COMPLEX, 2 * sizeof(long double));
  CHECK_TYPE(MPI_INTEGER16, 16);
  CHECK_TYPE(MPI_COMPLEX4, 4);
  CHECK_TYPE(MPI_2DOUBLE_PRECISION, 16);
#undef CHECK_TYPE
  CHECK_EQ(measures_of(MPI_DOUBLE_INT), Counts{12, 0, 16, 0, 12});
  CHECK_EQ(measures_of(MPI_SHORT_INT), Counts{6, 0, 8, 0, 8});
  CHECK_EQ(measures_of(MPI_LONG_DOUBLE_INT), Counts{20, 0, 32, 0, 20});
}

MPI_CASE(contents_are_the_constructors_arguments) {
  CHECK_EQ(decode_and_free(made_by(MPI_Type_dup, MPI_INT)), Decoded{MPI_COMBINER_DUP});
  CHECK_EQ(decode_and_free(made_by(MPI_Type_contiguous, 3, MPI_INT)),
           Decoded{MPI_COMBINER_CONTIGUOUS, {3}});
  CHECK_EQ(decode_and_free(made_by(MPI_Type_vector, 0, 2, -5, MPI_INT)),
           Decoded{MPI_COMBINER_VECTOR, {0, 2, -5}});
  CHECK_EQ(decode_and_free(made_by(MPI_Type_create_hvector, 3, 2, 40, MPI_INT)),
           Decoded{MPI_COMBINER_HVECTOR, {3, 2}, {40}});
  CHECK_EQ(decode_and_free(made_by(MPI_Type_indexed, 2, kLengths, kPlaces, MPI_INT)),
           Decoded{MPI_COMBINER_INDEXED, {2, 2, 1, 5, -3}});
  CHECK_EQ(decode_and_free(made_by(MPI_Type_create_hindexed, 2, kLengths, kOffsets, MPI_INT)),
           Decoded{MPI_COMBINER_HINDEXED, {2, 2, 1}, {16, 40}});
  CHECK_EQ(decode_and_free(made_by(MPI_Type_create_indexed_block, 2, 3, kPlaces, MPI_INT)),
           Decoded{MPI_COMBINER_INDEXED_BLOCK, {2, 3, 5, -3}});
  CHECK_EQ(decode_and_free(made_by(MPI_Type_create_hindexed_block, 2, 3, kOffsets, MPI_INT)),
           Decoded{MPI_COMBINER_HINDEXED_BLOCK, {2, 3}, {16, 40}});
  CHECK_EQ(decode_and_free(made_by(MPI_Type_create_struct, 2, kLengths, kOffsets, kMembers)),
           Decoded{MPI_COMBINER_STRUCT, {2, 2, 1}, {16, 40}, {}, {MPI_INT, MPI_CHAR}});
  CHECK_EQ(decode_and_free(made_by(MPI_Type_create_resized, MPI_INT, -4, 12)),
           Decoded{MPI_COMBINER_RESIZED, {}, {-4, 12}});
  CHECK_EQ(decode_and_free(made_by(MPI_Type_create_subarray, 2, kSizes, kLengths, kStarts,
                                   MPI_ORDER_FORTRAN, MPI_INT)),
           Decoded{MPI_COMBINER_SUBARRAY, {2, 7, 9, 2, 1, 3, 0, MPI_ORDER_FORTRAN}});
  CHECK_EQ(decode_and_free(made_by(MPI_Type_create_darray, 6, 4, 2, kSizes, kDistributions, kDealt,
                                   kGrid, MPI_ORDER_C, MPI_INT)),
           Decoded{MPI_COMBINER_DARRAY,
                   {6, 4, 2, 7, 9, MPI_DISTRIBUTE_CYCLIC, MPI_DISTRIBUTE_BLOCK, 2,
                    MPI_DISTRIBUTE_DFLT_DARG, 2, 3, MPI_ORDER_C}});
}

MPI_CASE(large_counts_survive_decoding) {
  constexpr MPI_Count kMany = MPI_Count{INT_MAX} + 5;
  const MPI_Count sizes[] = {kMany, 3};
  const MPI_Count some[] = {2, 1};
  CHECK_EQ(decode_and_free(made_by(MPI_Type_create_struct_c, 2, sizes, some, kMembers)),
           Decoded{MPI_COMBINER_STRUCT, {}, {}, {2, kMany, 3, 2, 1}, {MPI_INT, MPI_CHAR}});
  CHECK_EQ(decode_and_free(
               made_by(MPI_Type_create_subarray_c, 2, sizes, some, some, MPI_ORDER_C, MPI_INT)),
           Decoded{MPI_COMBINER_SUBARRAY, {2, MPI_ORDER_C}, {}, {kMany, 3, 2, 1, 2, 1}});
  CHECK_EQ(decode_and_free(made_by(MPI_Type_create_resized_c, MPI_INT, 0, kMany)),
           Decoded{MPI_COMBINER_RESIZED, {}, {}, {0, kMany}});

  MPI_Datatype inner = made_by(MPI_Type_vector_c, kMany, 1, 2, MPI_INT);
  int unused = 0;
  CHECK_ERROR(MPI_ERR_TYPE, MPI_Type_get_envelope(inner, &unused, &unused, &unused, &unused));
  MPI_Datatype outer = made_by(MPI_Type_contiguous, 2, inner);
  MPI_Type_free(&inner);
  CHECK_EQ(decode_and_free(decode_and_free(outer).types[0]),
           Decoded{MPI_COMBINER_VECTOR, {}, {}, {kMany, 1, 2}});
}

MPI_CASE(a_size_past_int_is_undefined) {
  MPI_Datatype type = made_by(MPI_Type_contiguous, 3 << 28, MPI_INT);
  MPI_Type_commit(&type);
  int size = 0;
  MPI_Type_size(type, &size);
  CHECK_EQ(size, MPI_UNDEFINED);
  CHECK_EQ(measures_of(type)[0], 3221225472);

  MPI_Status status;
  MPI_Status_set_elements(&status, type, 1 << 29);
  int count = 0;
  MPI_Get_count(&status, MPI_INT, &count);
  CHECK_EQ(count, 536870912);
  MPI_Get_count(&status, MPI_BYTE, &count);
  CHECK_EQ(count, MPI_UNDEFINED);
  MPI_Count bytes = 0;
  MPI_Get_count_c(&status, MPI_BYTE, &bytes);
  CHECK_EQ(bytes, 2147483648);
  MPI_Type_free(&type);
}

MPI_CASE(fortran_types_are_found_by_size_and_precision) {
  CHECK_EQ(made_by(MPI_Type_match_size, MPI_TYPECLASS_REAL, 8), MPI_REAL8);
  CHECK_EQ(made_by(MPI_Type_match_size, MPI_TYPECLASS_INTEGER, 2), MPI_INTEGER2);
  CHECK_EQ(made_by(MPI_Type_get_value_index, MPI_DOUBLE, MPI_INT), MPI_DOUBLE_INT);
  CHECK_EQ(made_by(MPI_Type_get_value_index, MPI_DOUBLE, MPI_CHAR), MPI_DATATYPE_NULL);

  MPI_Datatype real = made_by(MPI_Type_create_f90_real, 7, MPI_UNDEFINED);
  CHECK_EQ(measures_of(real)[0], 8);
  CHECK_EQ(made_by(MPI_Type_create_f90_real, 7, MPI_UNDEFINED), real);
  CHECK_EQ(decode(real), Decoded{MPI_COMBINER_F90_REAL, {7, MPI_UNDEFINED}, {}, {}, {}});
  CHECK_EQ(decode_and_free(made_by(MPI_Type_dup, real)).types[0], real);
  CHECK_ERROR(MPI_ERR_TYPE, MPI_Type_free(&real));
  CHECK_EQ(measures_of(made_by(MPI_Type_create_f90_integer, 5))[0], 4);
  CHECK_EQ(measures_of(made_by(MPI_Type_create_f90_complex, 6, 37))[0], 8);
  CHECK_ERROR(MPI_ERR_ARG, MPI_Type_create_f90_real(40, 1, &real));
  CHECK_ERROR(MPI_ERR_ARG, MPI_Type_match_size(MPI_TYPECLASS_REAL, 3, &real));
}

MPI_CASE(a_duplicate_takes_attributes_but_not_the_name) {
  static int deletions = 0;
  const auto count_deletion = [](MPI_Datatype, int, void*, void*) {
    return ++deletions, MPI_SUCCESS;
  };
  int key = MPI_KEYVAL_INVALID;
  MPI_Type_create_keyval(MPI_TYPE_DUP_FN, count_deletion, &key, nullptr);
  MPI_Datatype type = made_by(MPI_Type_contiguous, 2, MPI_INT);
  MPI_Type_set_attr(type, key, &key);
  MPI_Type_set_name(type, " two ints  ");
  CHECK_EQ(type_name_of(type), " two ints");

  MPI_Datatype copy = made_by(MPI_Type_dup, type);
  CHECK_EQ(type_name_of(copy), "");
  void* value = nullptr;
  int found = 0;
  MPI_Type_get_attr(copy, key, &value, &found);
  CHECK(found && value == &key);
  MPI_Type_set_name(copy, std::string(1000, 'x').c_str());
  CHECK_EQ(type_name_of(copy).size(), MPI_MAX_OBJECT_NAME - 1);
  MPI_Type_free(&type);
  MPI_Type_free(&copy);
  MPI_Type_set_attr(MPI_INT, key, nullptr);
  MPI_Type_delete_attr(MPI_INT, key);
  CHECK_EQ(deletions, 3);
  MPI_Type_free_keyval(&key);
}

MPI_CASE(bad_constructor_arguments_are_refused) {
  MPI_Datatype type = MPI_DATATYPE_NULL;
  CHECK_ERROR(MPI_ERR_COUNT, MPI_Type_contiguous(-1, MPI_INT, &type));
  CHECK_ERROR(MPI_ERR_COUNT, MPI_Type_contiguous_c(LONG_MAX / 2, MPI_INT, &type));
  CHECK_ERROR(MPI_ERR_TYPE, MPI_Type_contiguous(1, MPI_DATATYPE_NULL, &type));
  CHECK_ERROR(MPI_ERR_ARG, MPI_Type_contiguous(1, MPI_INT, nullptr));
  CHECK_ERROR(MPI_ERR_ARG, MPI_Type_vector(1, -1, 1, MPI_INT, &type));
  CHECK_ERROR(MPI_ERR_ARG, MPI_Type_indexed(2, kPlaces, kPlaces, MPI_INT, &type));
  CHECK_ERROR(MPI_ERR_ARG, MPI_Type_indexed(2, kLengths, nullptr, MPI_INT, &type));
  CHECK_ERROR(MPI_ERR_ARG,
              MPI_Type_create_subarray(2, kSizes, kSizes, kStarts, MPI_ORDER_C, MPI_INT, &type));
  CHECK_ERROR(MPI_ERR_ARG,
              MPI_Type_create_subarray(2, kSizes, kLengths, kStarts, 0, MPI_INT, &type));
  CHECK_ERROR(MPI_ERR_ARG, MPI_Type_create_darray(12, 0, 2, kSizes, kDistributions, kDealt, kGrid,
                                                  MPI_ORDER_C, MPI_INT, &type));
  CHECK_ERROR(MPI_ERR_ARG, MPI_Type_create_darray(6, 0, 2, kSizes, kDistributions, kLengths, kGrid,
                                                  MPI_ORDER_C, MPI_INT, &type));
  CHECK_EQ(type, MPI_DATATYPE_NULL);
}

MPI_CASE(uncommitted_freed_and_overflowing_types_move_nothing) {
  int data[2] = {};
  MPI_Datatype type = made_by(MPI_Type_create_resized, MPI_INT, 0, MPI_Aint{1} << 40);
  CHECK_ERROR(MPI_ERR_TYPE, MPI_Send(data, 1, type, 0, 0, MPI_COMM_SELF));
  MPI_Type_commit(&type);
  CHECK_ERROR(MPI_ERR_COUNT, MPI_Send(data, INT_MAX, type, 0, 0, MPI_COMM_SELF));
  CHECK_ERROR(MPI_ERR_BUFFER, MPI_Send(nullptr, 1, type, 0, 0, MPI_COMM_SELF));
  MPI_Datatype stale = type;
  MPI_Type_free(&type);
  type = made_by(MPI_Type_dup, MPI_INT);
  CHECK_ERROR(MPI_ERR_TYPE, MPI_Send(data, 1, stale, 0, 0, MPI_COMM_SELF));
  CHECK_ERROR(MPI_ERR_TYPE, MPI_Type_free(&stale));
  MPI_Type_free(&type);
  type = MPI_INT;
  CHECK_ERROR(MPI_ERR_TYPE, MPI_Type_free(&type));
}

MPI_CASE(packing_appends_and_stays_inside_its_buffer) {
  MPI_Datatype evens = made_by(MPI_Type_vector, 3, 1, 2, MPI_SHORT);
  MPI_Type_commit(&evens);
  const short shorts[] = {0x0102, -1, 0x0304, -1, 0x0506};
  char packed[8] = "-------";
  int position = 0;
  MPI_Pack("x", 1, MPI_CHAR, packed, 7, &position, MPI_COMM_SELF);
  CHECK_ERROR(MPI_ERR_TRUNCATE, MPI_Pack(shorts, 1, evens, packed, 6, &position, MPI_COMM_SELF));
  CHECK_EQ(std::string(packed), "x------");
  MPI_Pack(shorts, 1, evens, packed, 7, &position, MPI_COMM_SELF);
  CHECK_EQ(position, 7);
  std::vector<short> back(3);
  position = 1;
  MPI_Unpack(packed, 7, &position, back.data(), 3, MPI_SHORT, MPI_COMM_SELF);
  CHECK_EQ(back, std::vector<short>{0x0102, 0x0304, 0x0506});
  CHECK_ERROR(MPI_ERR_TRUNCATE,
              MPI_Unpack(packed, 7, &position, back.data(), 1, MPI_SHORT, MPI_COMM_SELF));

  MPI_Aint end = 1;
  MPI_Pack_external("external32", shorts, 1, evens, packed, 7, &end);
  CHECK_EQ(std::string(packed), "x\1\2\3\4\5\6");
  end = 3;
  MPI_Unpack_external("external32", packed, 7, &end, back.data(), 2, MPI_SHORT);
  CHECK_EQ(back, std::vector<short>{0x0304, 0x0506, 0x0506});
  MPI_Pack_external_size("external32", 3, MPI_LONG_INT, &end);
  CHECK_EQ(end, 24);
  CHECK_ERROR(MPI_ERR_UNSUPPORTED_DATAREP, MPI_Pack_external_size("native", 1, evens, &end));
  MPI_Type_free(&evens);
}
