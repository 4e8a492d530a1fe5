#include "api/c/entry.hpp"

#include <mutex>

#include "api/c/callback.hpp"
#include "api/c/request.hpp"
#include "runtime/observe/recorder.hpp"
#include "runtime/runtime.hpp"

namespace minimpi::c {
namespace {

std::recursive_mutex startup_mutex;

// MPI 4 gives errors without an owner to MPI_COMM_SELF. Older programs expect MPI_COMM_WORLD to
// get them, so it does until the program chooses a handler for MPI_COMM_SELF.
Comm* default_owner() {
  return process.self != nullptr && process.self->errhandler.chosen() ? process.self
                                                                      : process.world;
}

}  // namespace

Unlocked::Unlocked() {
  if (process.locking != Locking::startup) pause_.emplace(process.runtime->lock());
}

Locking ApiCall::lock(const char* name) {
  if (process.locking == Locking::startup) {
    startup_mutex.lock();
    if (process.locking == Locking::startup) return Locking::startup;
    startup_mutex.unlock();
  }
  process.runtime->lock().lock();
  trace::Recorder* recorder = process.engine->job().recorder;
  if (recorder == nullptr || name == nullptr) return Locking::runtime;
  recorder->enter(name);
  return Locking::traced;
}

void ApiCall::unlock(Locking held) {
  if (held == Locking::traced) process.engine->job().recorder->leave();
  if (held != Locking::startup) return process.runtime->lock().unlock();
  // Other threads learn of a new runtime only once the call that started it is over.
  process.locking = process.locking_once_started;
  startup_mutex.unlock();
}

int ApiCall::raise(const char* call, const std::exception& error, MPI_Comm owner) {
  if (const auto* other = dynamic_cast<const OwnedRejection*>(&error)) {
    return other->handler.invoke(call, *other, other->owner);
  }
  const auto* owned = dynamic_cast<const CommRejection*>(&error);
  const Comm* comm = owned != nullptr ? owned->comm.get() : find_comm(owner);
  if (comm == nullptr) comm = default_owner();
  if (comm == nullptr) return Errhandler().invoke(call, Rejection(error), MPI_COMM_NULL);
  return comm->errhandler.invoke(call, Rejection(error), comm->handle);
}

int ApiCall::raise(const char* call, const std::exception& error, MPI_Session owner) {
  const Ref<Session>* session = sessions.find(owner);
  if (session == nullptr) return raise(call, error, kNoComm);
  return (*session)->errhandler.invoke(call, Rejection(error), owner);
}

int ApiCall::raise(const char* call, const std::exception& error, MPI_Errhandler handler) {
  const std::optional<Errhandler> given = Errhandler::find(handler);
  if (!given) return raise(call, error, kNoComm);
  return given->invoke(call, Rejection(error), nullptr);
}

}  // namespace minimpi::c
