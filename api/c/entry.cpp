#include "api/c/entry.hpp"

#include <pthread.h>

#include <mutex>
#include <thread>
#include <utility>

#include "api/c/callback.hpp"
#include "api/c/diagnosis/origins.hpp"
#include "api/c/pretending.hpp"
#include "api/c/request.hpp"
#include "runtime/observe/recorder.hpp"
#include "runtime/runtime.hpp"

namespace minimpi::c {
namespace {

// The recursive lock of the calls that begin while no runtime runs.
class StartupLock {
 public:
  bool is_held() const { return owner_.load(std::memory_order_relaxed) == pthread_self(); }

  // If a runtime has started by then, this takes its lock too, since new calls take only that.
  void lock(int depth = 1) {
    if (!is_held()) {
      mutex_.lock();
      owner_ = pthread_self();
      runtime_lock_ = process.lock;
      if (runtime_lock_ != nullptr) runtime_lock_->lock();
    }
    depth_ += depth;
  }

  void unlock() {
    if (--depth_ == 0) unlock_fully();
  }

  // Returns how deeply it was held.
  int unlock_fully() {
    // Other threads learn of a new runtime only once the call that started it is over.
    if (process.lock == nullptr && process.lock_once_started != nullptr) {
      ProgressLock* started = process.lock_once_started;
      const bool traced = process.pretending || process.engine->job().recorder != nullptr;
      const std::lock_guard no_call_yet(*started);
      process.lock = started;
      if (!traced && !process.checking) process.untraced_lock = started;
    }
    if (runtime_lock_ != nullptr) runtime_lock_->unlock();
    const int depth = std::exchange(depth_, 0);
    owner_ = 0;
    mutex_.unlock();
    return depth;
  }

 private:
  std::mutex mutex_;
  std::atomic<pthread_t> owner_ = 0;
  int depth_ = 0;
  ProgressLock* runtime_lock_ = nullptr;
};

constinit StartupLock startup_lock;

// MPI 4 gives errors without an owner to MPI_COMM_SELF. Older programs expect MPI_COMM_WORLD to
// get them, so it does until the program chooses a handler for MPI_COMM_SELF.
Comm* default_owner() {
  return process.self != nullptr && process.self->errhandler.chosen() ? process.self
                                                                      : process.world;
}

}  // namespace

Unlocked::Unlocked() {
  if (startup_lock.is_held()) startup_depth_ = startup_lock.unlock_fully();
  if (ProgressLock* lock = process.lock) pause_.emplace(*lock);
}

Unlocked::~Unlocked() {
  if (startup_depth_ != 0) startup_lock.lock(startup_depth_);
}

// A runtime may start or stop while this waits for a lock, and then the other lock is the right
// one.
ApiCall::Held ApiCall::take_current_lock(const char* name, ProgressLock* outdated) {
  for (ProgressLock* lock = outdated;;) {
    if (lock != nullptr) lock->unlock();
    lock = process.lock;
    if (lock == nullptr) {
      startup_lock.lock();
      if (process.lock == nullptr) return {};
      startup_lock.unlock();
      continue;
    }
    lock->lock();
    if (process.lock != lock) continue;
    if (process.stopping_thread != 0 && process.stopping_thread != pthread_self()) {
      std::exchange(lock, nullptr)->unlock();
      std::this_thread::yield();
      continue;
    }
    if (name == nullptr) return {lock};
    if (process.checking) note_checked_call(name);
    if (process.pretending) before_call(name);
    trace::Recorder* recorder = process.engine->job().recorder;
    if (recorder != nullptr) recorder->enter(name);
    return {lock, process.pretending || recorder != nullptr};
  }
}

void ApiCall::unlock(Held held) {
  if (held.lock == nullptr) return startup_lock.unlock();
  if (trace::Recorder* recorder = process.engine->job().recorder) recorder->leave();
  if (process.pretending) after_call();
  held.lock->unlock();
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
