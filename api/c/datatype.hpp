#pragma once

#include <memory>
#include <string>

#include "api/c/attributes.hpp"
#include "api/c/handles.hpp"
#include "datatype/datatype.hpp"

namespace minimpi::c {

// What a program can attach to a datatype's handle.
struct TypeNotes {
  std::string name;
  Attributes<MPI_Datatype> attributes;
};

// What a derived type's handle names. Operations hold a TypeRef, so they outlive the handle.
struct TypeObject {
  TypeRef type;
  std::unique_ptr<TypeNotes> notes;  // null until they are asked for
};

inline constinit HandleTable<MPI_Datatype, TypeObject> datatypes;

// Predefined handles count up from MPI_DATATYPE_NULL, with holes.
inline constexpr std::uintptr_t kFirstTypeHandle = kind_of(MPI_Datatype{}).null;
extern const std::array<const Datatype*, 256> kTypesByHandle;

inline const Datatype& to_datatype(MPI_Datatype handle) {
  const std::uintptr_t index = number_of(handle) - kFirstTypeHandle;
  if (index < kTypesByHandle.size() && kTypesByHandle[index] != nullptr) [[likely]] {
    return *kTypesByHandle[index];
  }
  return *datatypes.at(handle).type;
}

// Nothing is mapped below this address, where MPI_BOTTOM and MPI_IN_PLACE lie.
inline constexpr std::int64_t kLeastAddress = 4096;

// Rejects a buffer at such an address, unless it is empty or its type has absolute displacements.
void check_low_address(const void* address, MPI_Count count, const Datatype& type);

// Checks the handle, that the type is committed, the count and the address.
inline TypedBuffer to_buffer(const void* address, MPI_Count count, MPI_Datatype handle) {
  const Datatype& type = to_datatype(handle);
  type.check_count(count);
  if (number_of(address) < kLeastAddress) [[unlikely]] {
    check_low_address(address, count, type);
  }
  return {address, count, type};
}

inline Payload to_payload(const void* address, MPI_Count count, MPI_Datatype handle) {
  return to_buffer(address, count, handle).payload();
}

// The reference holds until the handle is freed.
TypeNotes& notes_of(MPI_Datatype handle);

// A handle for the program: the only one of a predefined or Fortran 90 type, or else a new one.
MPI_Datatype publish(TypeRef type);

// MPI_Type_free.
void free_datatype(MPI_Datatype& handle);

}  // namespace minimpi::c
