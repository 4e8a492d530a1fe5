#pragma once

#include <map>
#include <optional>
#include <string>

#include "api/c/entry.hpp"
#include "runtime/settings/settings.hpp"

// What the calls of the tool interface, MPI_T, share. They work whether or not MPI is initialized,
// and return their errors without calling a handler.
namespace minimpi::c {

// Fails the call with one of the codes MPI_T_ERR_*.
[[noreturn, gnu::cold]] void refuse_tool(int code);
// The code for any exception.
int tool_error(const std::exception& error);

// A tool's view of one performance variable. A counter shows what it has gained while started.
struct CounterReading {
  int index = 0;
  bool started = false;
  std::uint64_t gained = 0;    // until it was last started
  std::uint64_t at_start = 0;  // the counter then
};

// What lasts from the first MPI_T_init_thread to the last MPI_T_finalize. A handle is a number that
// is never used twice.
struct ToolState {
  using PvarSession = std::map<MPI_T_pvar_handle, CounterReading>;

  template <class Handle>
  static Handle new_handle() {
    static std::uintptr_t last = kFirstUserHandle;
    return handle_from<Handle>(++last);
  }

  int users = 0;
  bool began_before_mpi = false;
  std::map<MPI_T_cvar_handle, int> cvars;  // the index of each
  std::map<MPI_T_pvar_session, PvarSession> sessions;
};

// Refuses the call unless the interface is initialized.
ToolState& tool_state();

// What a handle names in one of the state's maps.
template <class Map>
auto& to_tool_object(Map& objects, typename Map::key_type handle,
                     int error = MPI_T_ERR_INVALID_HANDLE) {
  const auto found = objects.find(handle);
  if (found == objects.end()) refuse_tool(error);
  return found->second;
}

template <class Table>
const auto& to_row(const Table& table, int index) {
  if (index < 0 || index >= std::ssize(table)) refuse_tool(MPI_T_ERR_INVALID_INDEX);
  return table[static_cast<std::size_t>(index)];
}

// The index of the first row that `matches`.
template <class Table, class Matches>
int index_where(const Table& table, Matches matches) {
  for (int index = 0; index < std::ssize(table); ++index) {
    if (matches(to_row(table, index))) return index;
  }
  refuse_tool(MPI_T_ERR_INVALID_NAME);
}

// A tool passes null for the results that it does not want.
template <class T>
void give(T* result, std::type_identity_t<T> value) {
  if (result != nullptr) *result = value;
}
// `length` is the room in the buffer. It becomes the text's length with its NUL: that of all of it
// if there is no room at all, and otherwise of what was written.
void give_text(std::string_view text, char* buffer, int* length);

// The number of performance variables.
int pvar_count();

}  // namespace minimpi::c

// Defines a call of the tool interface as one statement. Traces leave these calls out.
#define MINIMPI_ANY_TIME_TOOL_ENTRY(name, parameters, ...) \
  MINIMPI_EXPORT(int, name, parameters) {                  \
    const ::minimpi::c::ApiCall this_call(nullptr);        \
    try {                                                  \
      __VA_ARGS__;                                         \
      return MPI_SUCCESS;                                  \
    } catch (const std::exception& failure) {              \
      return ::minimpi::c::tool_error(failure);            \
    }                                                      \
  }

// The same, for a call that needs MPI_T_init_thread first.
#define MINIMPI_TOOL_ENTRY(name, parameters, ...) \
  MINIMPI_ANY_TIME_TOOL_ENTRY(name, parameters, tool_state(); __VA_ARGS__)
