#pragma once

#include <optional>
#include <variant>

#include "api/c/error.hpp"
#include "api/c/ref.hpp"

namespace minimpi::c {

// A handler that the program has written, for the kind of object whose handle it takes.
template <class Handle>
using ErrorFunction = void (*)(Handle*, int*, ...);
using AnyErrorFunction = std::variant<ErrorFunction<MPI_Comm>, ErrorFunction<MPI_Session>,
                                      ErrorFunction<MPI_File>, ErrorFunction<MPI_Win>>;

// The error handler of an object. It keeps one that the program made alive.
class Errhandler {
 public:
  // Fatal, until the program chooses.
  Errhandler() = default;
  // These refuse a handler that was made for another kind of object.
  template <class Handle>
  static Errhandler of(MPI_Errhandler handle) {
    return {handle, ErrorFunction<Handle>{}};
  }
  static Errhandler for_comm(MPI_Errhandler handle) { return of<MPI_Comm>(handle); }
  static Errhandler for_session(MPI_Errhandler handle) { return of<MPI_Session>(handle); }
  // For any kind.
  static std::optional<Errhandler> find(MPI_Errhandler handle);

  bool chosen() const { return handle_ != nullptr; }
  bool fatal() const { return !custom_ && handle_ != MPI_ERRORS_RETURN; }
  // A handle that the program must free.
  MPI_Errhandler share() const;

  // `owner` is the handle to show the handler, if there is one yet. Returns the
  // error's code, which the program's handler may have changed.
  int invoke(const char* call, const Rejection& error, void* owner) const;

 private:
  Errhandler(MPI_Errhandler handle, const AnyErrorFunction& kind);

  MPI_Errhandler handle_ = nullptr;
  Ref<Counted> custom_;
};

// An error that goes to the handler of a certain object, whatever the call names.
struct OwnedRejection : Rejection {
  OwnedRejection(const Rejection& error, Errhandler its_handler, void* its_handle)
      : Rejection(error), handler(std::move(its_handler)), owner(its_handle) {}

  Errhandler handler;
  void* owner;
};

// MPI_Comm_create_errhandler, MPI_Comm_call_errhandler and their like.
MPI_Errhandler create_errhandler(const AnyErrorFunction& function);
void call_errhandler(const Errhandler& handler, const char* call, int code, void* owner);

}  // namespace minimpi::c
