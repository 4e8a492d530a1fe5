#pragma once

#include <functional>
#include <string>
#include <vector>

#include "api/c/handles.hpp"
#include "api/c/process.hpp"

namespace minimpi::os {
struct CodeAddress;
}

// Under the `check` setting: where in the program things began, so that findings can name a line.
namespace minimpi::c {

// One call in the program's text. Null if the stack did not tell.
using Origin = const os::CodeAddress*;

// Each call begins with this.
void note_checked_call(const char* name);
// That of the call in progress.
Origin current_origin();
// "ring.c:31"
const std::string& line_of(Origin origin);

// An origin in a form that can go to another rank.
struct PortableOrigin {
  static PortableOrigin of(Origin origin);
  // " at ring.c:31"; empty if the call is in another file than `own`, a call of this rank.
  std::string at_line(Origin own) const;

  std::uint64_t object_hash = 0;
  std::uint64_t offset = 0;
};

// Warns of what is legal or uncertain, but suspect. A line is warned of once, so `describe` runs
// only then.
void warn_about(Origin origin, const std::function<std::string()>& describe);

void note_handle(const HandleKind& kind, const void* handle, std::function<bool()> is_live);
// " (from MPI_Win_create at ring.c:31)"; empty if that is not known.
std::string describe_origin_of(const void* handle);
// "never freed 2 datatypes from MPI_Type_vector at ring.c:31", for each such line. Windows are left
// out, since that is no mere leak.
std::vector<std::string> describe_leaks();

// As table.insert(), for a handle that the program is to free.
template <class Handle, class Value>
Handle hand_out(HandleTable<Handle, Value>& table, std::type_identity_t<Value> value) {
  const Handle handle = table.insert(std::move(value));
  if (process.checking) [[unlikely]] {
    note_handle(kind_of(handle), handle,
                [&table, handle] { return table.find(handle) != nullptr; });
  }
  return handle;
}

}  // namespace minimpi::c
