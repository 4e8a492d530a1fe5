#pragma once

#include <optional>

#include "api/c/error.hpp"
#include "api/c/ref.hpp"

namespace minimpi::c {

// The error handler of a communicator or a session. It keeps one that the program made alive.
class Errhandler {
 public:
  // Fatal, until the program chooses.
  Errhandler() = default;
  // These refuse a handler that was made for the other kind of object.
  static Errhandler for_comm(MPI_Errhandler handle);
  static Errhandler for_session(MPI_Errhandler handle);
  // For either kind.
  static std::optional<Errhandler> find(MPI_Errhandler handle);

  bool chosen() const { return handle_ != nullptr; }
  bool fatal() const { return !custom_ && handle_ != MPI_ERRORS_RETURN; }
  // A handle that the program must free.
  MPI_Errhandler share() const;

  // `owner` is the MPI_Comm or MPI_Session to show the handler, if there is one yet. Returns the
  // error's code.
  int invoke(const char* call, const Rejection& error, void* owner) const;

 private:
  Errhandler(MPI_Errhandler handle, bool session);

  MPI_Errhandler handle_ = nullptr;
  Ref<Counted> custom_;
};

}  // namespace minimpi::c
