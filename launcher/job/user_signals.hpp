#pragma once

#include <functional>

#include "launcher/job/job_status.hpp"
#include "launcher/links/channel.hpp"
#include "runtime/net/signals.hpp"

namespace minimpi::launcher {

// What minirun does with the signals that a user or a batch system sends it: it passes them on,
// suspends the job or ends it. A second request to end cuts the ranks' grace short.
class UserSignals {
 public:
  struct Actions {
    std::function<void(const Message&)> broadcast;
    std::function<void(Failure, Milliseconds grace)> end_job;
    // Shows what each rank is doing, and then ends the job. Returns false if it is too late.
    std::function<bool(const Failure&)> explain_and_end;
    Callback exit_now;
  };

  UserSignals(EventLoop& loop, bool has_remote_hosts, Milliseconds grace, Actions actions);

  void drain() { signals_.drain(); }

 private:
  void on_signal(int signal);
  void end_by(int signal);

  const Milliseconds grace_;
  Actions actions_;
  Signals signals_;
  Timer same_request_;
  Timer exit_deadline_;
};

}  // namespace minimpi::launcher
