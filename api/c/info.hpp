#pragma once

#include <mpi.h>

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace minimpi::c {

// What an MPI_Info names: keys and their values, in the order first set.
using Info = std::vector<std::pair<std::string, std::string>>;

std::optional<std::string_view> value_of(const Info& info, std::string_view key);
void assign(Info& info, std::string_view key, std::string_view value);

// The reference holds until the program frees the object.
const Info& to_info(MPI_Info handle);
// The same, except that MPI_INFO_NULL is empty.
const Info& to_hints(MPI_Info handle);
// Refuses MPI_INFO_ENV.
Info& to_writable_info(MPI_Info handle);

MPI_Info publish(Info info);

// What communicators and sessions say of the memory that they can send from.
inline constexpr std::pair<const char*, const char*> kMemoryKinds{"mpi_memory_alloc_kinds",
                                                                  "mpi,system"};

}  // namespace minimpi::c
