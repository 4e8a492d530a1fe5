// Making, committing and freeing datatypes.

#include "datatype/constructors.hpp"

#include "api/c/datatype.hpp"
#include "api/c/datatypes/array_codes.hpp"
#include "api/c/entry.hpp"
#include "datatype/derivation.hpp"
#include "datatype/dump.hpp"
#include "runtime/os/text.hpp"
#include "runtime/runtime.hpp"

namespace minimpi::c {
namespace {

// `Count` tells a constructor's plain form from its large one.
template <class Count = int>
void give_type(MPI_Datatype* result, TypeRef type) {
  MPI_Datatype& handle = out(result, "the new datatype");
  type->derivation().large_counts = std::is_same_v<Count, MPI_Count>;
  handle = publish(std::move(type));
}

template <class T>
Integers to_lengths(const T* lengths, MPI_Count count) {
  return Integers(to_span(lengths, count, "block lengths"));
}

template <class T>
Integers to_displacements(const T* displacements, MPI_Count count) {
  return Integers(to_span(displacements, count, "displacements"));
}

std::vector<TypeRef> to_member_types(const MPI_Datatype* types, MPI_Count count) {
  const std::span handles = to_span(types, count, "datatypes");
  std::vector<TypeRef> members;
  members.reserve(handles.size());
  for (MPI_Datatype handle : handles) members.emplace_back(to_datatype(handle));
  return members;
}

template <class Enum>
Enum to_array_code(int code, std::span<const int> codes, const char* what) {
  const auto found = std::ranges::find(codes, code);
  if (found == codes.end()) reject(MPI_ERR_ARG, "{} is not {}", code, what);
  return static_cast<Enum>(found - codes.begin());
}

ArrayOrder to_array_order(int order) {
  return to_array_code<ArrayOrder>(order, kOrderCodes, "MPI_ORDER_C or MPI_ORDER_FORTRAN");
}

std::size_t to_array_rank(int dimensions) {
  if (dimensions < 1) reject(MPI_ERR_ARG, "an array cannot have {} dimensions", dimensions);
  return static_cast<std::size_t>(dimensions);
}

template <class Count>
std::vector<SubarrayAxis> to_subarray_axes(int dimensions, const Count* sizes,
                                           const Count* subsizes, const Count* starts) {
  std::vector<SubarrayAxis> axes;
  for (std::size_t i = 0; i < to_array_rank(dimensions); ++i) {
    axes.push_back({to_span(sizes, dimensions, "sizes")[i],
                    to_span(subsizes, dimensions, "subsizes")[i],
                    to_span(starts, dimensions, "starts")[i]});
  }
  return axes;
}

template <class Count>
std::vector<DarrayAxis> to_darray_axes(int dimensions, const Count* sizes, const int* distributions,
                                       const int* blocks, const int* processes) {
  std::vector<DarrayAxis> axes;
  for (std::size_t i = 0; i < to_array_rank(dimensions); ++i) {
    const int distribution = to_span(distributions, dimensions, "distributions")[i];
    const int block = to_span(blocks, dimensions, "distribution arguments")[i];
    axes.push_back(
        {to_span(sizes, dimensions, "sizes")[i],
         to_array_code<Distribution>(distribution, kDistributionCodes, "a distribution"),
         block == MPI_DISTRIBUTE_DFLT_DARG ? std::nullopt : std::optional<std::int64_t>{block},
         to_span(processes, dimensions, "process counts")[i]});
  }
  return axes;
}

void commit_type(const Datatype& type) {
  type.commit();
  if (process.runtime == nullptr) return;
  const Log& log = process.runtime->log();
  if (!log.enabled(LogLevel::debug)) return;
  // The log would escape a line break within a remark.
  const std::string text = "committed a datatype of " + dump(type);
  for (const std::string_view line : split(text, "\n")) log.write(LogLevel::debug, "{}", line);
}

void duplicate_type(MPI_Datatype old, MPI_Datatype& result) {
  MPI_Datatype copy = publish(make_dup(to_datatype(old)));
  try {
    notes_of(old).attributes.copy_to(old, notes_of(copy).attributes);
  } catch (...) {
    result = MPI_DATATYPE_NULL;
    free_datatype(copy);
    throw;
  }
  result = copy;
}

MPI_Datatype fortran_type_of_size(int type_class, int size) {
  const auto choose = [&](std::initializer_list<MPI_Datatype> types) {
    for (MPI_Datatype type : types) {
      if (to_datatype(type).size() == size) return type;
    }
    reject(MPI_ERR_ARG, "no type of that class has {} bytes", size);
  };
  switch (type_class) {
    case MPI_TYPECLASS_INTEGER:
      return choose({MPI_INTEGER1, MPI_INTEGER2, MPI_INTEGER4, MPI_INTEGER8, MPI_INTEGER16});
    case MPI_TYPECLASS_REAL:
      return choose({MPI_REAL2, MPI_REAL4, MPI_REAL8, MPI_REAL16});
    case MPI_TYPECLASS_COMPLEX:
      return choose({MPI_COMPLEX4, MPI_COMPLEX8, MPI_COMPLEX16, MPI_COMPLEX32});
    default:
      reject(MPI_ERR_ARG, "{} is not a type class", type_class);
  }
}

// The standard lets a library support only the named pairs.
MPI_Datatype pair_type_of(const Datatype& value, const Datatype& index) {
  for (const Datatype& type : kPredefinedTypes) {
    const auto& pair = facts_of(type.name()).pair;
    if (pair && &predefined(pair->value) == &value && &predefined(pair->index) == &index) {
      return publish(TypeRef(type));
    }
  }
  return MPI_DATATYPE_NULL;
}

}  // namespace

MINIMPI_SIZED_ENTRY(MPI_Type_contiguous, (Count count, MPI_Datatype old, MPI_Datatype* type),
                    kNoComm, give_type<Count>(type, make_contiguous(count, to_datatype(old))))

MINIMPI_SIZED_ENTRY(MPI_Type_vector,
                    (Count count, Count length, Count stride, MPI_Datatype old, MPI_Datatype* type),
                    kNoComm,
                    give_type<Count>(type, make_vector(count, length, stride, to_datatype(old))))

MINIMPI_SIZED_ENTRY(MPI_Type_create_hvector,
                    (Count count, Count length, Extent stride, MPI_Datatype old,
                     MPI_Datatype* type),
                    kNoComm,
                    give_type<Count>(type, make_hvector(count, length, stride, to_datatype(old))))

MINIMPI_SIZED_ENTRY(MPI_Type_indexed,
                    (Count count, const Count lengths[], const Count displacements[],
                     MPI_Datatype old, MPI_Datatype* type),
                    kNoComm,
                    give_type<Count>(type, make_indexed(to_lengths(lengths, count),
                                                        to_displacements(displacements, count),
                                                        to_datatype(old))))

MINIMPI_SIZED_ENTRY(MPI_Type_create_hindexed,
                    (Count count, const Count lengths[], const Extent displacements[],
                     MPI_Datatype old, MPI_Datatype* type),
                    kNoComm,
                    give_type<Count>(type, make_hindexed(to_lengths(lengths, count),
                                                         to_displacements(displacements, count),
                                                         to_datatype(old))))

MINIMPI_SIZED_ENTRY(
    MPI_Type_create_indexed_block,
    (Count count, Count length, const Count displacements[], MPI_Datatype old, MPI_Datatype* type),
    kNoComm,
    give_type<Count>(type, make_indexed_block(length, to_displacements(displacements, count),
                                              to_datatype(old))))

MINIMPI_SIZED_ENTRY(
    MPI_Type_create_hindexed_block,
    (Count count, Count length, const Extent displacements[], MPI_Datatype old, MPI_Datatype* type),
    kNoComm,
    give_type<Count>(type, make_hindexed_block(length, to_displacements(displacements, count),
                                               to_datatype(old))))

MINIMPI_SIZED_ENTRY(MPI_Type_create_struct,
                    (Count count, const Count lengths[], const Extent displacements[],
                     const MPI_Datatype types[], MPI_Datatype* type),
                    kNoComm,
                    give_type<Count>(type, make_struct(to_lengths(lengths, count),
                                                       to_displacements(displacements, count),
                                                       to_member_types(types, count))))

MINIMPI_SIZED_ENTRY(MPI_Type_create_subarray,
                    (int dimensions, const Count sizes[], const Count subsizes[],
                     const Count starts[], int order, MPI_Datatype old, MPI_Datatype* type),
                    kNoComm,
                    give_type<Count>(type, make_subarray(to_subarray_axes(dimensions, sizes,
                                                                          subsizes, starts),
                                                         to_array_order(order), to_datatype(old))))

MINIMPI_SIZED_ENTRY(MPI_Type_create_darray,
                    (int size, int rank, int dimensions, const Count sizes[],
                     const int distributions[], const int blocks[], const int processes[],
                     int order, MPI_Datatype old, MPI_Datatype* type),
                    kNoComm,
                    give_type<Count>(type,
                                     make_darray(size, rank,
                                                 to_darray_axes(dimensions, sizes, distributions,
                                                                blocks, processes),
                                                 to_array_order(order), to_datatype(old))))

MINIMPI_SIZED_ENTRY(MPI_Type_create_resized,
                    (MPI_Datatype old, Extent lower_bound, Extent extent, MPI_Datatype* type),
                    kNoComm,
                    give_type<Count>(type, make_resized(to_datatype(old), lower_bound, extent)))

MINIMPI_ENTRY(MPI_Type_dup, (MPI_Datatype old, MPI_Datatype* type), kNoComm,
              duplicate_type(old, out(type, "the new datatype")))

MINIMPI_ENTRY(MPI_Type_create_f90_integer, (int range, MPI_Datatype* type), kNoComm,
              give_type(type, make_f90_integer(range)))

MINIMPI_ENTRY(MPI_Type_create_f90_real, (int precision, int range, MPI_Datatype* type), kNoComm,
              give_type(type, make_f90_real(precision, range)))

MINIMPI_ENTRY(MPI_Type_create_f90_complex, (int precision, int range, MPI_Datatype* type), kNoComm,
              give_type(type, make_f90_complex(precision, range)))

MINIMPI_ENTRY(MPI_Type_match_size, (int type_class, int size, MPI_Datatype* type), kNoComm,
              out(type) = fortran_type_of_size(type_class, size))

MINIMPI_ENTRY(MPI_Type_get_value_index,
              (MPI_Datatype value, MPI_Datatype index, MPI_Datatype* pair), kNoComm,
              out(pair) = pair_type_of(to_datatype(value), to_datatype(index)))

MINIMPI_ENTRY(MPI_Type_commit, (MPI_Datatype * type), kNoComm,
              commit_type(to_datatype(out(type, "the datatype"))))

MINIMPI_ENTRY(MPI_Type_free, (MPI_Datatype * type), kNoComm,
              free_datatype(out(type, "the datatype")))

MINIMPI_HANDLE_ENTRIES(MPI_Type, MPI_Datatype, datatypes)

}  // namespace minimpi::c
