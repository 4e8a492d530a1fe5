#pragma once

#include <memory>
#include <set>
#include <string>

#include "api/c/errhandler.hpp"
#include "api/c/finalize.hpp"
#include "api/c/handles.hpp"
#include "api/c/session.hpp"
#include "io/access.hpp"

namespace minimpi::c {

// What an MPI_File names. Pending requests keep it alive after MPI_File_close.
struct OpenFile : Counted {
  template <class... Args>
  explicit OpenFile(int access_mode, Args&&... args)
      : file(std::forward<Args>(args)...), mode(access_mode) {}

  // Throws unless the access mode allows this.
  void require_access(bool writing) const;
  void require_random_access() const;

  // Files return their errors by default, and few programs look. So unless the program has chosen a
  // handler, the first failure that may have lost data is logged as well.
  void warn_of_loss(const std::exception& error);
  // The same if this write has failed, for when no call will report it.
  void warn_if_failed(const io::Access& write);
  template <class Write>
  auto warning_of_loss(Write write) {
    try {
      return write();
    } catch (const std::exception& error) {
      if (!errhandler.chosen()) warn_of_loss(error);
      throw;
    }
  }
  Errhandler handler() const;

  io::File file;
  int mode;
  MPI_File handle = MPI_FILE_NULL;
  Errhandler errhandler;
  Ref<Session> session;
  std::string representation = "native";
  bool warned = false;
  // Those of requests that the program has not completed.
  std::set<const io::Access*> unreported_writes;
  // A split collective that has begun, and what kind of call must end it.
  std::unique_ptr<io::Access> split;
  io::AccessArguments split_kind{};
};

inline constinit HandleTable<MPI_File, Ref<OpenFile>> files;

inline OpenFile& to_file(MPI_File handle) { return *files.at(handle); }
// The same for an access. It logs the first write that follows an unnoticed failure to open.
OpenFile& to_file(MPI_File handle, bool writing);

// Waits for the running accesses of the files that the program has left open in the scope.
void finish_file_accesses(const Scope& scope);

// Converts the arguments of a collective call. If they are bad on this rank, the call fails on the
// others too, and none is left waiting.
template <class Convert>
auto convert_together(Team& team, Convert convert) {
  try {
    return convert();
  } catch (const std::exception&) {
    io::abstain(team);
    throw;
  }
}

// The representation with this name. Null for "native".
const io::Representation* to_representation(std::string_view name);

}  // namespace minimpi::c
