#pragma once

#include <mpi.h>

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace minimpi::c {

// The keys of an MPI_Info and their values.
using Info = std::vector<std::pair<std::string, std::string>>;

// These search the whole list, which suits a call that looks for the few keys that it knows.
std::optional<std::string_view> value_of(const Info& info, std::string_view key);
void assign(Info& info, std::string_view key, std::string_view value);

// The reference holds until the program frees the object.
const Info& to_info(MPI_Info handle);
// The same, except that MPI_INFO_NULL is empty.
const Info& to_hints(MPI_Info handle);
// Changes the program's object. It refuses MPI_INFO_ENV.
void set_info(MPI_Info handle, std::string_view key, std::string_view value);

MPI_Info publish(const Info& info);

// What communicators and sessions say of the memory that they can send from.
inline constexpr std::pair<const char*, const char*> kMemoryKinds{"mpi_memory_alloc_kinds",
                                                                  "mpi,system"};

}  // namespace minimpi::c
