// Starting and stopping the one runtime that MPI_Init and all sessions share.

#include "api/c/process.hpp"

#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <thread>

#include "api/c/diagnosis/epilogue.hpp"
#include "api/c/diagnosis/fatal_signals.hpp"
#include "api/c/dynamic/dynamic.hpp"
#include "api/c/entry.hpp"
#include "api/c/fault_tolerance.hpp"
#include "api/c/files/file.hpp"
#include "api/c/pretending.hpp"
#include "api/c/request.hpp"
#include "api/c/tools/before_start.hpp"
#include "api/c/windows/win.hpp"
#include "collectives/settings.hpp"
#include "collectives/ucc/backend.hpp"
#include "membership/recovery.hpp"
#include "runtime/bootstrap/control.hpp"
#include "runtime/bootstrap/environment.hpp"
#include "runtime/bootstrap/fields.hpp"
#include "runtime/bootstrap/report_channel.hpp"
#include "runtime/os/call_site.hpp"
#include "runtime/os/machine.hpp"
#include "runtime/os/memory.hpp"
#include "runtime/os/text.hpp"
#include "runtime/progress/progress_thread.hpp"
#include "runtime/runtime.hpp"
#include "runtime/support/lasting.hpp"
#include "runtime/support/printable.hpp"

namespace minimpi::c {

constinit Process process;

namespace {

int init_thread_level = MPI_THREAD_SINGLE;
std::thread::id init_thread;

pid_t runtime_owner = 0;  // 0 until a runtime has fully started
// No destructor may join it at exit, which a forked child runs too.
ProgressThread* progress_thread = nullptr;

// Keeps other threads' calls out while the runtime stops, which lets go of the lock as it waits.
// Afterwards they run under the plain mutex.
struct Stopping {
  Stopping() {
    process.stopping_thread = pthread_self();
    process.untraced_lock = nullptr;
  }
  Stopping(const Stopping&) = delete;
  Stopping& operator=(const Stopping&) = delete;
  ~Stopping() {
    process.stopping_thread = 0;
    process.lock_once_started = nullptr;
    process.lock = nullptr;
  }
};

void stop_runtime() {
  if (std::exchange(process.stopped, true)) return;
  const Stopping stopping;
  delete std::exchange(progress_thread, nullptr);
  if (Backend* backend = process.workspace->backend) backend->close();
  stop_pretending();
  report_epilogue();
  comms.revoke_all();
  requests.revoke_all();
  wins.revoke_all();
  files.revoke_all();
  revoke_messages();
  close_all_ports();
  process.runtime->shut_down();
  stop_reporting_fatal_signals();
  process.workspace->pool().free_spares();
}

// A process that has no user of MPI left may end at once, as by _exit(), which runs none of our
// code. So its launcher and its peers are told beforehand that this would be no failure.
void allow_exit(bool allowed) {
  process.runtime->allow_exit(allowed);
  if (diagnosis::ReportChannel* reports = process.runtime->bootstrap().launcher().reports()) {
    reports->report(control::Kind::may_exit, control::pack(allowed));
  }
}

// Requests that the program never completed may refer to a stopped runtime, so it outlives them.
struct StoppedRuntime {
  std::unique_ptr<Runtime> runtime;
  std::unique_ptr<Workspace> workspace;
  std::unique_ptr<Backend> backend;
  std::unique_ptr<rma::SharedHeap> heap;
  std::unique_ptr<membership::Recovery> recovery;
};

StoppedRuntime take_stopped_runtime() {
  Backend* backend = process.workspace != nullptr ? process.workspace->backend : nullptr;
  process.engine = nullptr;
  runtime_owner = 0;
  return {std::unique_ptr<Runtime>(std::exchange(process.runtime, nullptr)),
          std::unique_ptr<Workspace>(std::exchange(process.workspace, nullptr)),
          std::unique_ptr<Backend>(backend),
          std::unique_ptr<rma::SharedHeap>(std::exchange(process.heap, nullptr)),
          std::unique_ptr<membership::Recovery>(std::exchange(process.recovery, nullptr))};
}

// The library's destructor. It runs after the program's exit handlers and static destructors, and
// after those of the libraries that use this one.
[[gnu::destructor]] void end_of_process() {
  // A forked child runs it too, but is no rank.
  if (runtime_owner != 0 && getpid() != runtime_owner) return;
  if (process.runtime_users != 0) return;
  if (runtime_owner != 0 && !process.stopped) {
    const ApiCall call("exit");
    try {
      stop_runtime();
    } catch (const std::exception& error) {
      call.fail(error, kNoComm);
    }
  }
  await_spawned_jobs();
  // So that a leak checker shows only what the program has left. Objects that it never freed still
  // need the rest, and so may its other threads.
  if (os::thread_count() != 1 || LastingObject::any_in_use()) return;
  take_stopped_runtime();
  process.earlier_heap = nullptr;
  LastingObject::free_all();
}

void start_backend(const Settings& settings) {
  if (settings.text("coll.backend") != "ucc") return;
  if (settings.flag("progress.thread")) {
    fail(Fault::invalid_setting, "coll.backend=ucc cannot be used with the progress thread");
  }
  if (process.engine->job().pretend != nullptr) {
    fail(Fault::invalid_setting, "coll.backend=ucc cannot be used with --network or --shuffle");
  }
  process.workspace->backend = ucc::start(*process.workspace, process.runtime->world()).release();
}

void start_runtime() {
  restore_launch_environment();
  std::vector<std::string> warnings;
  Settings settings = settings_from_environment(&warnings);
  apply_written_cvars(settings);
  auto bootstrap = bootstrap_from_environment();
  os::keep_freed_memory(settings.integer("malloc.keep_freed"));
  Log log = Log::to_stderr(fmt::format("minimpi: rank {}", bootstrap->rank()),
                           settings.text("log.level"));
  for (const std::string& warning : warnings) {
    if (bootstrap->rank() == 0) log.say(LogLevel::warning, warning);
  }
  process.runtime = new Runtime(std::move(bootstrap), std::move(settings), std::move(log));
  process.engine = &process.runtime->world().engine();
  if (tool_times_waits()) process.runtime->time_waits();
  process.recovery = start_recovery();
  process.workspace =
      new Workspace(process.runtime->world(), process.runtime->settings(), process.runtime->log());
  start_backend(process.runtime->settings());
  process.checking = process.runtime->settings().flag("check");
  process.fault_tolerant = process.runtime->settings().flag("fault_tolerant");
  process.outlives_peers = process.fault_tolerant;
  process.observing = process.checking || process.engine->job().recorder != nullptr;
  set_report_vocabulary();
  process.pretending = start_pretending();
  report_fatal_signals();
  process.lock_once_started = &process.runtime->lock();
  runtime_owner = getpid();
  connect_to_parents();
}

void initialize(int level) {
  if (process.initialized) reject(MPI_ERR_OTHER, "MPI has been initialized before");
  if (level != MPI_THREAD_SINGLE && level != MPI_THREAD_FUNNELED &&
      level != MPI_THREAD_SERIALIZED && level != MPI_THREAD_MULTIPLE) {
    reject(MPI_ERR_ARG, "{} is not a thread level", level);
  }
  create_predefined_comms(acquire_runtime(level));
  init_thread_level = level;
  init_thread = std::this_thread::get_id();
  process.initialized = true;
}

}  // namespace

Runtime& acquire_runtime(int thread_level) {
  // Only MPI_Finalize stops a runtime early, so this happens once: for a session that follows it.
  if (std::exchange(process.stopped, false)) {
    process.earlier_heap = process.heap;
    lasting([] { return StoppedRuntime(); }) = take_stopped_runtime();
  }
  if (process.runtime == nullptr) {
    start_runtime();
  } else if (runtime_owner == 0) {
    reject(MPI_ERR_OTHER, "an earlier attempt to start MPI has failed");
  } else if (process.runtime_users == 0) {
    allow_exit(false);
  }
  const bool with_progress_thread = process.runtime->settings().flag("progress.thread");
  if ((thread_level == MPI_THREAD_MULTIPLE || with_progress_thread) &&
      !process.runtime->lock().enabled()) {
    process.runtime->lock().enable();
    if (with_progress_thread) {
      progress_thread = new ProgressThread(*process.engine, process.runtime->lock());
    }
  }
  ++process.runtime_users;
  return *process.runtime;
}

void release_runtime(IfUnused if_unused) {
  if (process.runtime_users == 1) flush_process_buffer();
  if (--process.runtime_users != 0) return;
  if_unused == IfUnused::stop ? stop_runtime() : allow_exit(true);
}

void require_init() {
  if (process.world == nullptr) reject_outside_init();
}

void reject_outside_init() {
  reject(MPI_ERR_OTHER, "called {}", process.finalized ? "after MPI_Finalize" : "before MPI_Init");
}

void abort_job(int code, std::string_view reason) {
  defer_to_failing_spawned_job();
  abort_job_now(code, printable(reason));
}

namespace {

// Returns whether the launcher has heard, and so is about to end the job.
bool announce_abort(int code, std::string_view reason) {
  std::fflush(nullptr);
  Runtime* runtime = process.runtime;
  const std::string text = printable_lines(reason).append(os::advice_on_places(reason));
  if (runtime == nullptr) {
    fmt::print(stderr, "minimpi: {}\n", text);
  } else if (process.stopped || !runtime->bootstrap().launcher().abort(code, reason)) {
    fmt::print(stderr, "minimpi: rank {}: {}\n", runtime->world().rank(), text);
  } else {
    return true;
  }
  return false;
}

// An exit status has eight bits, and a job that failed never exits 0.
[[noreturn]] void exit_as_failed(int code) { _exit(code % 256 != 0 ? code : 1); }

}  // namespace

void abort_job_now(int code, std::string_view reason) {
  announce_abort(code, reason);
  exit_as_failed(code);
}

MINIMPI_ENTRY(MPI_Init, (int*, char***), kNoComm, initialize(MPI_THREAD_SINGLE))
MINIMPI_ENTRY(MPI_Init_thread, (int*, char***, int required, int* provided), kNoComm,
              out(provided) = required, initialize(required))
MINIMPI_ENTRY(MPI_Query_thread, (int* provided), kNoComm, require_init(),
              out(provided) = init_thread_level)
MINIMPI_ENTRY(MPI_Is_thread_main, (int* flag), kNoComm, require_init(),
              out(flag) = std::this_thread::get_id() == init_thread)
MINIMPI_ENTRY(MPI_Initialized, (int* flag), kNoComm, out(flag) = process.initialized)
MINIMPI_ENTRY(MPI_Finalized, (int* flag), kNoComm, out(flag) = process.finalized)

// It takes no lock, so that it works whatever the other threads are doing.
MINIMPI_EXPORT(int, MPI_Abort, (MPI_Comm, int code)) {
  defer_to_failing_spawned_job();
  const bool is_heard =
      announce_abort(code, fmt::format("MPI_Abort was called with code {} at {}", code,
                                       os::CallSite::of_this_thread().place()));
  // minirun lets the other ranks run on for a moment, in which they would all report this death.
  if (is_heard && !variable(control::kSocketVariable).empty()) {
    constexpr std::chrono::seconds kWaitToBeEnded{5};
    std::signal(SIGTERM, SIG_DFL);
    std::this_thread::sleep_for(kWaitToBeEnded);
  }
  exit_as_failed(code);
}

}  // namespace minimpi::c
