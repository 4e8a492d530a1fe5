// Attributes of communicators, under their present and their deprecated names.

#include <climits>

#include "api/c/comm.hpp"
#include "api/c/dynamic/dynamic.hpp"
#include "api/c/entry.hpp"
#include "runtime/os/text.hpp"
#include "runtime/runtime.hpp"

namespace minimpi::c {
namespace {

using CommAttributes = Attributes<MPI_Comm>;

// Every communicator has these. Only minirun says which of its programs a rank runs.
const int* predefined_attribute(int keyval) {
  static constexpr int kHighestTag = INT_MAX;
  static constexpr int kEveryRank = MPI_ANY_SOURCE;
  static constexpr int kNoRank = MPI_PROC_NULL;
  static constexpr int kFalse = 0;
  static constexpr int kTrue = 1;
  static const int universe = universe_size();
  static const auto program = parse_integer(variable("MINIRUN_APPNUM"));
  switch (keyval) {
    case MPI_TAG_UB:
      return &kHighestTag;
    case MPI_IO:
      return &kEveryRank;
    case MPI_HOST:
      return &kNoRank;
    case MPI_WTIME_IS_GLOBAL:
      return &kFalse;
    case MPI_LASTUSEDCODE:
      return &last_used_code();
    case MPIX_FT:
      return process.fault_tolerant ? &kTrue : &kFalse;
    case MPI_UNIVERSE_SIZE:
      return &universe;
    default:
      return program ? &*program : nullptr;
  }
}

bool get_comm_attribute(const Comm& comm, int keyval, void* value_out) {
  if ((keyval < MPI_TAG_UB || keyval > MPI_UNIVERSE_SIZE) && keyval != MPIX_FT)
    return comm.attributes.get(keyval, value_out);
  const int* value = predefined_attribute(keyval);
  if (value != nullptr) out(static_cast<const int**>(value_out), "the attribute") = value;
  return value != nullptr;
}

}  // namespace

#define MINIMPI_COMM_ATTRIBUTE_ENTRIES(create_name, free_name, set_name, get_name, delete_name)    \
  MINIMPI_ENTRY(create_name,                                                                       \
                (MPI_Comm_copy_attr_function * on_copy, MPI_Comm_delete_attr_function * on_delete, \
                 int* keyval, void* state),                                                        \
                kNoComm, out(keyval) = CommAttributes::create_keyval(on_copy, on_delete, state))   \
  MINIMPI_ENTRY(free_name, (int* keyval), kNoComm, CommAttributes::free_keyval(out(keyval)))       \
  MINIMPI_ENTRY(set_name, (MPI_Comm comm, int keyval, void* value), comm,                          \
                to_comm(comm).attributes.set(comm, keyval, value))                                 \
  MINIMPI_ENTRY(get_name, (MPI_Comm comm, int keyval, void* value, int* flag), comm,               \
                out(flag) = get_comm_attribute(to_comm(comm), keyval, value))                      \
  MINIMPI_ENTRY(delete_name, (MPI_Comm comm, int keyval), comm,                                    \
                to_comm(comm).attributes.erase(comm, keyval))

MINIMPI_COMM_ATTRIBUTE_ENTRIES(MPI_Comm_create_keyval, MPI_Comm_free_keyval, MPI_Comm_set_attr,
                               MPI_Comm_get_attr, MPI_Comm_delete_attr)
MINIMPI_COMM_ATTRIBUTE_ENTRIES(MPI_Keyval_create, MPI_Keyval_free, MPI_Attr_put, MPI_Attr_get,
                               MPI_Attr_delete)

}  // namespace minimpi::c
