#pragma once

#include <atomic>
#include <cstdint>
#include <string_view>

#include "runtime/engine.hpp"
#include "runtime/progress/progress_lock.hpp"

namespace minimpi {
class Runtime;
class Workspace;
namespace rma {
class SharedHeap;
}
}  // namespace minimpi

namespace minimpi::c {

struct Comm;

// What keeps the calls of different threads apart.
enum class Locking : std::uint8_t {
  startup,  // a plain mutex, since there is no runtime yet
  runtime,  // Runtime::lock()
  traced,   // the same, and each call is recorded in the trace
};

// The state that MPI makes global.
struct Process {
  std::atomic<Locking> locking = Locking::startup;
  Locking locking_once_started = Locking::startup;
  // Null until MPI_Init or MPI_Session_init.
  Runtime* runtime = nullptr;
  Engine* engine = nullptr;
  ProgressLock* lock = nullptr;
  Workspace* workspace = nullptr;
  // Null until it is needed. The earlier one is that of a runtime which MPI_Finalize has stopped.
  rma::SharedHeap* heap = nullptr;
  rma::SharedHeap* earlier_heap = nullptr;
  bool checking = false;  // the `check` setting
  // The runtime has shut down, or is doing so.
  bool stopped = false;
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
