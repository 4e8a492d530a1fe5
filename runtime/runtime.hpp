#pragma once

#include <memory>

#include "runtime/bootstrap/bootstrap.hpp"
#include "runtime/communicator.hpp"
#include "runtime/counters.hpp"
#include "runtime/observe/log.hpp"
#include "runtime/progress/progress_lock.hpp"
#include "runtime/settings/settings.hpp"

namespace minimpi {

class ConnectedJobs;
class ProgressEngine;
namespace diagnosis {
class WaitReporter;
}

// One rank of one job. A process may hold any number; they share nothing.
class Runtime {
 public:
  // Joins the job; every rank does so together. Throws if ranks disagree on a `coll.*` setting.
  Runtime(std::unique_ptr<Bootstrap> bootstrap, Settings settings, Log log = {});
  Runtime(const Runtime&) = delete;
  Runtime& operator=(const Runtime&) = delete;
  // Without shut_down() first, peers see this rank as dead.
  ~Runtime();

  // Delivers what this rank has sent, then tells its peers and the launcher that it has left.
  // It is no barrier. `patience` bounds each of its two waits for a peer that does not read.
  void shut_down(Clock::duration patience = Clock::duration::max());

  // With true, delivers what this rank has sent, and has its peers take the end of the process for
  // a shut_down(). The runtime still works, and false takes that back.
  void allow_exit(bool allowed) const;

  // Brings Engine::fate_of() up to date. Waits do so only when idle, so a busy one that must notice
  // a death promptly calls this. It looks every 20 ms at most.
  void look_for_gone_peers() const;

  Counters counters() const;
  // Starts Counters::nanoseconds_waiting, which costs each wait two looks at the clock.
  void time_waits() const;

  // All ranks, under context 0.
  const Communicator& world() const { return world_; }
  const Settings& settings() const { return settings_; }
  const Log& log() const { return log_; }
  Bootstrap& bootstrap() const { return *bootstrap_; }
  diagnosis::WaitReporter& wait_reporter() const;
  ConnectedJobs& connected_jobs() const;
  ServiceThread& service() const;

  // Hold this around every use of the runtime. A lone thread may do without, but then gets no help
  // while it computes.
  ProgressLock& lock() const { return lock_; }

 private:
  std::unique_ptr<Bootstrap> bootstrap_;
  Settings settings_;
  Log log_;
  std::unique_ptr<ProgressEngine> engine_;
  ProgressLock& lock_;
  Communicator world_;
};

}  // namespace minimpi
