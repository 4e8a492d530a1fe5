#include "launcher/job/user_signals.hpp"

#include <csignal>

#include "launcher/agent/agent.hpp"
#include "launcher/diagnosis/supervisor.hpp"
#include "launcher/links/agent_tree.hpp"
#include "runtime/bootstrap/fields.hpp"

namespace minimpi::launcher {
namespace {

// `timeout` signals its child and then its whole group. That is one request, not two.
constexpr Milliseconds kSameRequestWithin{250};

std::vector<int> signals_to_catch(bool has_remote_hosts) {
  std::vector<int> signals = {SIGINT, SIGTERM, SIGQUIT, SIGUSR1, SIGUSR2};
  // Under nohup it must stay ignored.
  struct sigaction hangup {};
  ::sigaction(SIGHUP, nullptr, &hangup);
  if (hangup.sa_handler != SIG_IGN) signals.push_back(SIGHUP);
  // The terminal stops local ranks by itself.
  if (has_remote_hosts) signals.push_back(SIGTSTP);
  return signals;
}

}  // namespace

UserSignals::UserSignals(EventLoop& loop, bool has_remote_hosts, Milliseconds grace,
                         Actions actions)
    : grace_(grace),
      actions_(std::move(actions)),
      signals_(loop, signals_to_catch(has_remote_hosts),
               std::bind_front(&UserSignals::on_signal, this)),
      same_request_(loop),
      exit_deadline_(loop) {}

void UserSignals::on_signal(int signal) {
  if (signal == SIGUSR1 || signal == SIGUSR2) {
    actions_.broadcast({Kind::signal, control::kEveryRank, control::pack(signal)});
  } else if (signal == SIGTSTP) {
    actions_.broadcast({Kind::suspend, control::kEveryRank, control::pack(true)});
    ::raise(SIGSTOP);
    actions_.broadcast({Kind::suspend, control::kEveryRank, control::pack(false)});
  } else {
    end_by(signal);
  }
}

void UserSignals::end_by(int signal) {
  if (same_request_.pending()) return;
  same_request_.start(kSameRequestWithin, [] {});
  const Failure failure{128 + signal, "ended by " + os::signal_name(signal)};
  const bool repeated = exit_deadline_.pending();
  Milliseconds time_left = repeated ? kFailureGrace : grace_ + kFinalWait;
  if (signal == SIGINT && !repeated && actions_.explain_and_end(failure)) {
    time_left += Supervisor::kTimeToExplain;
  } else {
    actions_.end_job(failure, repeated ? Milliseconds(0) : grace_);
  }
  // The agents clean up whether or not minirun is there to see it.
  exit_deadline_.start(time_left, actions_.exit_now);
}

}  // namespace minimpi::launcher
