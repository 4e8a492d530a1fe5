#pragma once

#include <atomic>

#include "runtime/os/background_thread.hpp"
#include "runtime/spawn/spawn_server.hpp"

namespace minimpi::spawn {

// Serves the requests of a process that minirun has not started, on a thread of that process. The
// jobs that it spawns write to its standard streams, and are killed if it is.
class OwnLauncher {
 public:
  // Must end the process. It is called on the launcher's thread, also if that fails itself.
  using OnFailure = std::function<void(const SpawnServer::Failure&)>;

  // `taken_slots` are those of the process's own job.
  OwnLauncher(std::string family, int taken_slots, OnFailure on_failure);
  OwnLauncher(const OwnLauncher&) = delete;
  OwnLauncher& operator=(const OwnLauncher&) = delete;
  // Waits for the spawned jobs to end, as minirun would.
  ~OwnLauncher();

  // The answer comes on the launcher's thread.
  void serve(const Request& request, const OnAnswer& answer);
  // For a process that is about to fail. If a spawned job has failed first, or may have since
  // a peer has died, that is the cause to report. So this leaves some seconds for `on_failure`.
  void wait_if_a_job_is_failing(bool has_lost_a_peer) const;

 private:
  void stop_if_done();

  OnFailure on_failure_;
  EventLoop loop_;
  SpawnServer server_;
  bool closing_ = false;
  std::optional<SpawnServer::Failure> late_failure_;
  std::atomic<bool> has_running_jobs_ = false;
  std::atomic<bool> job_is_failing_ = false;
  os::BackgroundThread thread_;
};

}  // namespace minimpi::spawn
