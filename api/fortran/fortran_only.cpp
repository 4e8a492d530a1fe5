// The procedures that C lacks, and what the C library learns about Fortran.

#include <ISO_Fortran_binding.h>

#include <array>

#include "api/fortran/entry.hpp"

// .TRUE. as an integer, from the module minimpi_types.
extern "C" [[gnu::visibility("default")]] const int minimpi_fortran_true;

namespace minimpi::fortran {

MINIMPI_FORTRAN void mpi_sizeof_f08ts(const CFI_cdesc_t* variable, int* size, int* ierror) {
  *size = static_cast<int>(variable->elem_len);
  set_error(ierror, MPI_SUCCESS);
}

// The caller's compiler cannot see that this does nothing, so it keeps the buffer in memory.
MINIMPI_FORTRAN void mpi_f_sync_reg_(void* /*buffer*/) {}
MINIMPI_FORTRAN_ALIAS(mpi_f_sync_reg_f08ts, mpi_f_sync_reg_)

MINIMPI_FORTRAN void mpi_status_f2f08_(const MPI_Status* from, MPI_Status* to, int* ierror) {
  *to = *from;
  set_error(ierror, MPI_SUCCESS);
}
MINIMPI_FORTRAN_ALIAS(pmpi_status_f2f08_, mpi_status_f2f08_)
MINIMPI_FORTRAN_ALIAS(mpi_status_f082f_, mpi_status_f2f08_)
MINIMPI_FORTRAN_ALIAS(pmpi_status_f082f_, mpi_status_f2f08_)

namespace {

// Those of the types that mpi.h names and this processor's Fortran compilers have.
constexpr std::array kSupportedTypes{
    "mpi_logical1_supported",  "mpi_logical2_supported",      "mpi_logical4_supported",
    "mpi_logical8_supported",  "mpi_logical16_supported",     "mpi_integer1_supported",
    "mpi_integer2_supported",  "mpi_integer4_supported",      "mpi_integer8_supported",
    "mpi_integer16_supported", "mpi_real4_supported",         "mpi_real8_supported",
    "mpi_real16_supported",    "mpi_complex8_supported",      "mpi_complex16_supported",
    "mpi_complex32_supported", "mpi_double_complex_supported"};

// It runs when the library is loaded, since a mixed program may call MPI_Init from C.
[[gnu::constructor]] void describe_fortran() {
  int true_value = 0;
  int false_value = 0;
  int is_set = 0;
  PMPI_Abi_get_fortran_booleans(sizeof(int), &true_value, &false_value, &is_set);
  if (is_set != 0) return;
  true_value = minimpi_fortran_true;
  PMPI_Abi_set_fortran_booleans(sizeof(int), &true_value, &false_value);

  MPI_Info info = MPI_INFO_NULL;
  PMPI_Info_create(&info);
  for (const char* key : {"mpi_logical_size", "mpi_integer_size", "mpi_real_size"}) {
    PMPI_Info_set(info, key, "4");
  }
  PMPI_Info_set(info, "mpi_double_precision_size", "8");
  for (const char* key : kSupportedTypes) PMPI_Info_set(info, key, "true");
  for (const char* key : {"mpi_real2_supported", "mpi_complex4_supported"}) {
    PMPI_Info_set(info, key, "false");
  }
  PMPI_Abi_set_fortran_info(info);
  PMPI_Info_free(&info);
}

}  // namespace
}  // namespace minimpi::fortran
