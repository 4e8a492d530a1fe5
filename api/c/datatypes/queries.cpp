// Sizes, bounds, addresses, names, attributes, and how much of a type a message held.

#include "api/c/datatype.hpp"
#include "api/c/entry.hpp"
#include "api/c/status.hpp"
#include "datatype/signature.hpp"

namespace minimpi::c {
namespace {

void give_bounds(const Bounds& bounds, MPI_Count* lower_bound, MPI_Count* extent) {
  out(lower_bound, "the lower bound") = bounds.lower;
  out(extent, "the extent") = bounds.extent();
}

MPI_Count instances_received(const MPI_Status* status, const Datatype& type) {
  const std::int64_t bytes = status_bytes(out(status, "the status"));
  if (type.size() == 0) return bytes == 0 ? 0 : MPI_UNDEFINED;
  return bytes % type.size() == 0 ? bytes / type.size() : MPI_UNDEFINED;
}

MPI_Count elements_received(const MPI_Status* status, const Datatype& type) {
  return elements_in(type, status_bytes(out(status, "the status"))).value_or(MPI_UNDEFINED);
}

void set_elements_received(MPI_Status* status, const Datatype& type, MPI_Count elements) {
  to_size(elements);
  set_status_bytes(out(status, "the status"), bytes_of_elements(type, elements));
}

}  // namespace

MINIMPI_SIZED_ENTRY(MPI_Type_size, (MPI_Datatype type, Count* size), kNoComm,
                    out(size) = or_undefined<Count>(to_datatype(type).size()))

MINIMPI_ENTRY(MPI_Type_size_x, (MPI_Datatype type, MPI_Count* size), kNoComm,
              out(size) = to_datatype(type).size())

MINIMPI_SIZED_ENTRY(MPI_Type_get_extent, (MPI_Datatype type, Extent* lower_bound, Extent* extent),
                    kNoComm, give_bounds(to_datatype(type).bounds(), lower_bound, extent))

MINIMPI_ENTRY(MPI_Type_get_extent_x, (MPI_Datatype type, MPI_Count* lower_bound, MPI_Count* extent),
              kNoComm, give_bounds(to_datatype(type).bounds(), lower_bound, extent))

MINIMPI_SIZED_ENTRY(MPI_Type_get_true_extent,
                    (MPI_Datatype type, Extent* lower_bound, Extent* extent), kNoComm,
                    give_bounds(to_datatype(type).true_bounds(), lower_bound, extent))

MINIMPI_ENTRY(MPI_Type_get_true_extent_x,
              (MPI_Datatype type, MPI_Count* lower_bound, MPI_Count* extent), kNoComm,
              give_bounds(to_datatype(type).true_bounds(), lower_bound, extent))

MINIMPI_ENTRY(MPI_Get_address, (const void* location, MPI_Aint* address), kNoComm,
              out(address) = static_cast<MPI_Aint>(number_of(location)))

// Addresses wrap round as unsigned numbers do.
MINIMPI_EXPORT(MPI_Aint, MPI_Aint_add, (MPI_Aint base, MPI_Aint displacement)) {
  return static_cast<MPI_Aint>(static_cast<std::uintptr_t>(base) + displacement);
}

MINIMPI_EXPORT(MPI_Aint, MPI_Aint_diff, (MPI_Aint left, MPI_Aint right)) {
  return static_cast<MPI_Aint>(static_cast<std::uintptr_t>(left) - right);
}

MINIMPI_SIZED_ENTRY(MPI_Get_count, (const MPI_Status* status, MPI_Datatype type, Count* count),
                    kNoComm,
                    out(count) = or_undefined<Count>(instances_received(status, to_datatype(type))))

MINIMPI_SIZED_ENTRY(MPI_Get_elements, (const MPI_Status* status, MPI_Datatype type, Count* count),
                    kNoComm,
                    out(count) = or_undefined<Count>(elements_received(status, to_datatype(type))))

MINIMPI_ENTRY(MPI_Get_elements_x, (const MPI_Status* status, MPI_Datatype type, MPI_Count* count),
              kNoComm, out(count) = elements_received(status, to_datatype(type)))

MINIMPI_SIZED_ENTRY(MPI_Status_set_elements, (MPI_Status * status, MPI_Datatype type, Count count),
                    kNoComm, set_elements_received(status, to_datatype(type), count))

MINIMPI_ENTRY(MPI_Status_set_elements_x, (MPI_Status * status, MPI_Datatype type, MPI_Count count),
              kNoComm, set_elements_received(status, to_datatype(type), count))

MINIMPI_ENTRY(MPI_Type_set_name, (MPI_Datatype type, const char* name), kNoComm,
              notes_of(type).name = to_object_name(name))

MINIMPI_ENTRY(MPI_Type_get_name, (MPI_Datatype type, char* name, int* length), kNoComm,
              out(length) = write_text(type == MPI_DATATYPE_NULL
                                           ? std::string_view("MPI_DATATYPE_NULL")
                                           : notes_of(type).name,
                                       name, MPI_MAX_OBJECT_NAME))

MINIMPI_ENTRY(MPI_Type_create_keyval,
              (MPI_Type_copy_attr_function * on_copy, MPI_Type_delete_attr_function* on_delete,
               int* keyval, void* state),
              kNoComm,
              out(keyval) = Attributes<MPI_Datatype>::create_keyval(on_copy, on_delete, state))

MINIMPI_ENTRY(MPI_Type_free_keyval, (int* keyval), kNoComm,
              Attributes<MPI_Datatype>::free_keyval(out(keyval, "the keyval")))

MINIMPI_ENTRY(MPI_Type_set_attr, (MPI_Datatype type, int keyval, void* value), kNoComm,
              notes_of(type).attributes.set(type, keyval, value))

MINIMPI_ENTRY(MPI_Type_get_attr, (MPI_Datatype type, int keyval, void* value, int* flag), kNoComm,
              out(flag) = notes_of(type).attributes.get(keyval, value))

MINIMPI_ENTRY(MPI_Type_delete_attr, (MPI_Datatype type, int keyval), kNoComm,
              notes_of(type).attributes.erase(type, keyval))

}  // namespace minimpi::c
