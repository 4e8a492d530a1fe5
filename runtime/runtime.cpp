#include "runtime/runtime.hpp"

#include <numeric>

#include "runtime/os/machine.hpp"
#include "runtime/os/process_barrier.hpp"
#include "runtime/progress/progress_engine.hpp"

namespace minimpi {
namespace {

Members all_ranks(Rank size) {
  auto ranks = std::make_shared<std::vector<Rank>>(size);
  std::iota(ranks->begin(), ranks->end(), 0);
  return ranks;
}

std::unique_ptr<ProgressEngine> start_engine(Bootstrap& bootstrap, const Settings& settings,
                                             const Log& log) {
  // The lock needs it, and it is cheap only before the engine starts its threads.
  if (os::thread_count() == 1) os::register_process_barrier();
  return std::make_unique<ProgressEngine>(bootstrap, settings, log);
}

}  // namespace

Runtime::Runtime(std::unique_ptr<Bootstrap> bootstrap, Settings settings, Log log)
    : bootstrap_(std::move(bootstrap)),
      settings_(std::move(settings)),
      log_(std::move(log)),
      engine_(start_engine(*bootstrap_, settings_, log_)),
      lock_(engine_->lock()),
      world_(*engine_, all_ranks(bootstrap_->size()), bootstrap_->rank(), 0) {}

Runtime::~Runtime() = default;

diagnosis::WaitReporter& Runtime::wait_reporter() const { return engine_->wait_reporter(); }

ConnectedJobs& Runtime::connected_jobs() const { return engine_->connected_jobs(); }

ServiceThread& Runtime::service() const { return engine_->service(); }

void Runtime::look_for_gone_peers() const { engine_->look_for_gone_peers(); }

Counters Runtime::counters() const { return engine_->counters(); }

void Runtime::time_waits() const { engine_->time_waits(); }

void Runtime::allow_exit(bool allowed) const { engine_->allow_exit(allowed); }

void Runtime::shut_down(Clock::duration patience) {
  engine_->shut_down(patience);
  bootstrap_->launcher().finish();
  engine_->stop_threads();
}

}  // namespace minimpi
