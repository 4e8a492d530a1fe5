#pragma once

#include <pthread.h>

#include <atomic>
#include <string_view>

#include "runtime/engine.hpp"
#include "runtime/progress/progress_lock.hpp"

namespace minimpi {
class Runtime;
class Workspace;
namespace membership {
class Recovery;
}
namespace rma {
class SharedHeap;
}
}  // namespace minimpi

namespace minimpi::c {

struct Comm;

// The state that MPI makes global.
struct Process {
  // What keeps the calls of different threads apart. While it is null, a plain mutex does.
  std::atomic<ProgressLock*> lock = nullptr;
  // The same, but null if calls are traced, checked or timed, so that others need only this.
  std::atomic<ProgressLock*> untraced_lock = nullptr;
  ProgressLock* lock_once_started = nullptr;
  // Null until MPI_Init or MPI_Session_init.
  Runtime* runtime = nullptr;
  Engine* engine = nullptr;
  Workspace* workspace = nullptr;
  membership::Recovery* recovery = nullptr;
  // Null until it is needed. The earlier one is that of a runtime which MPI_Finalize has stopped.
  rma::SharedHeap* heap = nullptr;
  rma::SharedHeap* earlier_heap = nullptr;
  bool checking = false;        // the `check` setting
  bool fault_tolerant = false;  // the setting of that name
  bool outlives_peers = false;  // it is fault-tolerant, or has been connected to another job
  bool observing = false;       // sends and receives, because they are checked or traced
  bool pretending = false;      // see pretending.hpp
  std::atomic<bool> has_virtual_time = false;
  // The runtime has shut down, or is doing so.
  bool stopped = false;
  // The thread that is shutting it down, or 0. The calls of other threads wait until it has.
  pthread_t stopping_thread = 0;
  // The open sessions, and one more between MPI_Init and MPI_Finalize.
  int runtime_users = 0;
  // Any thread may ask for these, whatever the thread level.
  std::atomic<bool> initialized = false;
  std::atomic<bool> finalized = false;
  // Null outside MPI_Init and MPI_Finalize.
  Comm* world = nullptr;
  Comm* self = nullptr;
};

extern constinit Process process;

// Starts the runtime unless it runs already, and counts one more user.
Runtime& acquire_runtime(int thread_level);

// Starting takes all ranks, but one alone may open another session. So a runtime is stopped early
// only when all ranks agree to. Otherwise it is kept until the process exits.
enum class IfUnused { keep, stop };
void release_runtime(IfUnused if_unused);

// Throws unless the call comes between MPI_Init and MPI_Finalize.
void require_init();

// Makes progress once, for a call that tests and must not wait.
inline void poll() {
  if (process.engine != nullptr) process.engine->progress();
}

// Raises the error for a call that came before MPI_Init or after MPI_Finalize.
[[noreturn, gnu::cold]] void reject_outside_init();

// Flushes stdio, asks the launcher to end the job, and exits.
[[noreturn]] void abort_job(int code, std::string_view reason);

}  // namespace minimpi::c
