#pragma once

#include <atomic>
#include <cstdint>
#include <string_view>

#include "runtime/engine.hpp"
#include "runtime/progress/progress_lock.hpp"

namespace minimpi {
class Runtime;
class Workspace;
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
  bool checking = false;  // the `check` setting
  // The runtime has shut down, or is doing so.
  bool stopped = false;
  // Null outside MPI_Init and MPI_Finalize.
  Comm* world = nullptr;
  Comm* self = nullptr;
};

extern constinit Process process;

// Starts the runtime unless it runs already. Each MPI_Init and session holds it once.
Runtime& acquire_runtime(int thread_level);
// A job cannot be joined twice, and another session may follow. So the runtime shuts down with
// the last release only if MPI_Finalize has been called, and otherwise when the process exits.
void release_runtime();

// Makes progress once, for a call that tests and must not wait.
inline void poll() {
  if (process.engine != nullptr) process.engine->progress();
}

// Raises the error for a call that came before MPI_Init or after MPI_Finalize.
[[noreturn, gnu::cold]] void reject_outside_init();

// Flushes stdio, asks the launcher to end the job, and exits.
[[noreturn]] void abort_job(int code, std::string_view reason);

}  // namespace minimpi::c
