#include "api/c/process.hpp"

#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <thread>

#include "api/c/diagnosis/epilogue.hpp"
#include "api/c/entry.hpp"
#include "api/c/request.hpp"
#include "api/c/windows/win.hpp"
#include "collectives/ucc/backend.hpp"
#include "runtime/bootstrap/environment.hpp"
#include "runtime/os/memory.hpp"
#include "runtime/printable.hpp"
#include "runtime/progress/progress_thread.hpp"
#include "runtime/runtime.hpp"

namespace minimpi::c {

constinit Process process;

namespace {

// Any thread may ask for these, whatever the thread level.
std::atomic<bool> init_called = false;
std::atomic<bool> finalize_called = false;

int init_thread_level = MPI_THREAD_SINGLE;
std::thread::id init_thread;

int runtime_holders = 0;
pid_t runtime_owner = 0;
// No destructor may join it at exit, which a forked child runs too.
ProgressThread* progress_thread = nullptr;

void stop_runtime() {
  if (std::exchange(process.stopped, true)) return;
  finish_freed_requests();
  flush_process_buffer();
  delete std::exchange(progress_thread, nullptr);
  if (Backend* backend = process.workspace->backend) backend->close();
  report_epilogue();
  comms.revoke_all();
  requests.revoke_all();
  wins.revoke_all();
  revoke_messages();
  process.runtime->shut_down();
}

void stop_idle_runtime() {
  // A forked child inherits exit handlers, but is no rank.
  if (runtime_holders != 0 || getpid() != runtime_owner) return;
  const ApiCall call("exit");
  try {
    stop_runtime();
  } catch (const std::exception& error) {
    call.fail(error, kNoComm);
  }
}

void start_backend(const Settings& settings) {
  if (settings.text("coll.backend") != "ucc") return;
  if (settings.flag("progress.thread")) {
    fail(Fault::invalid_setting, "coll.backend=ucc cannot be used with the progress thread");
  }
  process.workspace->backend = ucc::start(*process.workspace, process.runtime->world()).release();
}

void start_runtime() {
  Settings settings = Settings::from_environment();
  auto bootstrap = bootstrap_from_environment();
  os::keep_freed_memory();
  Log log = Log::to_stderr(fmt::format("minimpi: rank {}", bootstrap->rank()),
                           settings.text("log.level"));
  // Never deleted: its lock guards the calls that are legal after MPI_Finalize.
  process.runtime = new Runtime(std::move(bootstrap), std::move(settings), std::move(log));
  process.engine = &process.runtime->world().engine();
  process.lock = &process.runtime->lock();
  process.workspace =
      new Workspace(process.runtime->world(), process.runtime->settings(), process.runtime->log());
  start_backend(process.runtime->settings());
  process.checking = process.runtime->settings().flag("check");
  teach_vocabulary();
  process.locking_once_started =
      process.engine->job().recorder != nullptr ? Locking::traced : Locking::runtime;
  runtime_owner = getpid();
  std::atexit(stop_idle_runtime);
}

void initialize(int level) {
  if (init_called) reject(MPI_ERR_OTHER, "MPI has been initialized before");
  if (level != MPI_THREAD_SINGLE && level != MPI_THREAD_FUNNELED &&
      level != MPI_THREAD_SERIALIZED && level != MPI_THREAD_MULTIPLE) {
    reject(MPI_ERR_ARG, "{} is not a thread level", level);
  }
  create_predefined_comms(acquire_runtime(level));
  init_thread_level = level;
  init_thread = std::this_thread::get_id();
  init_called = true;
}

void require_init() {
  if (process.world == nullptr) reject_outside_init();
}

void finalize() {
  require_init();
  finalize_predefined_comms();
  finish_freed_requests();
  destroy_predefined_comms();
  finalize_called = true;
  release_runtime();
}

}  // namespace

Runtime& acquire_runtime(int thread_level) {
  if (process.stopped) reject_outside_init();
  if (process.runtime == nullptr) start_runtime();
  const bool with_progress_thread = process.runtime->settings().flag("progress.thread");
  if ((thread_level == MPI_THREAD_MULTIPLE || with_progress_thread) &&
      !process.runtime->lock().enabled()) {
    process.runtime->lock().enable();
    if (with_progress_thread) {
      progress_thread = new ProgressThread(*process.engine, process.runtime->lock());
    }
  }
  ++runtime_holders;
  return *process.runtime;
}

void release_runtime() {
  if (--runtime_holders == 0 && finalize_called) stop_runtime();
}

void reject_outside_init() {
  reject(MPI_ERR_OTHER, "called {}", finalize_called ? "after MPI_Finalize" : "before MPI_Init");
}

void abort_job(int code, std::string_view reason) {
  std::fflush(nullptr);
  Runtime* runtime = process.runtime;
  if (runtime == nullptr) {
    fmt::print(stderr, "minimpi: {}\n", printable(reason));
  } else if (process.stopped || !runtime->bootstrap().abort(code, reason)) {
    fmt::print(stderr, "minimpi: rank {}: {}\n", runtime->world().rank(), printable(reason));
  }
  // An exit status has eight bits, and a job that failed never exits 0.
  _exit(code % 256 != 0 ? code : 1);
}

MINIMPI_ENTRY(MPI_Init, (int*, char***), kNoComm, initialize(MPI_THREAD_SINGLE))
MINIMPI_ENTRY(MPI_Init_thread, (int*, char***, int required, int* provided), kNoComm,
              out(provided) = required, initialize(required))
MINIMPI_ENTRY(MPI_Finalize, (), kNoComm, finalize())
MINIMPI_ENTRY(MPI_Query_thread, (int* provided), kNoComm, require_init(),
              out(provided) = init_thread_level)
MINIMPI_ENTRY(MPI_Is_thread_main, (int* flag), kNoComm, require_init(),
              out(flag) = std::this_thread::get_id() == init_thread)
MINIMPI_ENTRY(MPI_Initialized, (int* flag), kNoComm, out(flag) = init_called)
MINIMPI_ENTRY(MPI_Finalized, (int* flag), kNoComm, out(flag) = finalize_called)

// It takes no lock, so that it works whatever the other threads are doing.
MINIMPI_EXPORT(int, MPI_Abort, (MPI_Comm, int code)) {
  abort_job(code, fmt::format("MPI_Abort was called with code {}", code));
}

}  // namespace minimpi::c
