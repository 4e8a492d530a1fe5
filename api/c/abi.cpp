// What the library says of its ABI, and what a Fortran binding tells it.

#include <array>
#include <bit>
#include <cstring>

#include "api/c/entry.hpp"
#include "api/c/info.hpp"
#include "runtime/support/lasting.hpp"

namespace minimpi::c {
namespace {

std::optional<Info>& fortran_info() {
  return lasting([] { return std::optional<Info>(); });
}

void set_fortran_info(const Info& info) {
  if (fortran_info()) reject(MPI_ERR_ABI, "the Fortran properties are set already");
  fortran_info() = info;
}

// How a Fortran binding has said that its LOGICAL of one size spells true and false.
struct FortranBooleans {
  static constexpr int kLargestSize = 16;

  bool is_set;
  std::array<std::byte, kLargestSize> true_value;
  std::array<std::byte, kLargestSize> false_value;
};

FortranBooleans& booleans_of_size(int size) {
  static std::array<FortranBooleans, FortranBooleans::kLargestSize + 1> by_size;
  if (size > FortranBooleans::kLargestSize || !std::has_single_bit(to_size(size, MPI_ERR_ARG))) {
    reject(MPI_ERR_ARG, "no Fortran LOGICAL has {} bytes", size);
  }
  return by_size[static_cast<std::size_t>(size)];
}

void copy_logical(void* to, const void* from, int size) {
  if (to == nullptr || from == nullptr) reject(MPI_ERR_ARG, "the pointer for a LOGICAL is null");
  std::memcpy(to, from, static_cast<std::size_t>(size));
}

void set_booleans(int size, const void* true_value, const void* false_value) {
  FortranBooleans& booleans = booleans_of_size(size);
  if (booleans.is_set) reject(MPI_ERR_ABI, "the {}-byte booleans have been set before", size);
  copy_logical(booleans.true_value.data(), true_value, size);
  copy_logical(booleans.false_value.data(), false_value, size);
  booleans.is_set = true;
}

bool get_booleans(int size, void* true_value, void* false_value) {
  const FortranBooleans& booleans = booleans_of_size(size);
  if (!booleans.is_set) return false;
  copy_logical(true_value, booleans.true_value.data(), size);
  copy_logical(false_value, booleans.false_value.data(), size);
  return true;
}

}  // namespace

MINIMPI_ENTRY(MPI_Abi_get_version, (int* major, int* minor), kNoComm, out(major) = MPI_ABI_VERSION,
              out(minor) = MPI_ABI_SUBVERSION)
MINIMPI_ENTRY(MPI_Abi_get_info, (MPI_Info * info), kNoComm,
              out(info) = publish(Info{{"mpi_aint_size", std::to_string(sizeof(MPI_Aint))},
                                       {"mpi_count_size", std::to_string(sizeof(MPI_Count))},
                                       {"mpi_offset_size", std::to_string(sizeof(MPI_Offset))}}))
MINIMPI_ENTRY(MPI_Abi_get_fortran_info, (MPI_Info * info), kNoComm,
              out(info) = fortran_info() ? publish(*fortran_info()) : MPI_INFO_NULL)
MINIMPI_ENTRY(MPI_Abi_set_fortran_info, (MPI_Info info), kNoComm, set_fortran_info(to_info(info)))

MINIMPI_ENTRY(MPI_Abi_set_fortran_booleans, (int size, void* true_value, void* false_value),
              kNoComm, set_booleans(size, true_value, false_value))
MINIMPI_ENTRY(MPI_Abi_get_fortran_booleans,
              (int size, void* true_value, void* false_value, int* is_set), kNoComm,
              out(is_set) = get_booleans(size, true_value, false_value))

}  // namespace minimpi::c
