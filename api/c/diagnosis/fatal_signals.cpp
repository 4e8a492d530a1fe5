#include "api/c/diagnosis/fatal_signals.hpp"

#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>

#include "api/c/process.hpp"
#include "runtime/bootstrap/report_channel.hpp"
#include "runtime/observe/wait_reporter.hpp"
#include "runtime/runtime.hpp"

namespace minimpi::c {
namespace {

constexpr std::array kFatalSignals = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGINT};

// The first handler to run takes it, so that only one thread fills the report.
constinit std::atomic<const diagnosis::ReportChannel*> signal_channel = nullptr;
constinit pid_t reporting_process = 0;
diagnosis::SignalReport signal_report;
// A stack that has overflowed has no room for a handler.
alignas(16) std::array<char, 64 << 10> handler_stack;

// Ranks that wait for this one would fail if it ended at once, before they have told minirun what
// they wait for. minirun sends SIGTERM when they have.
void await_termination() {
  sigset_t termination;
  sigemptyset(&termination);
  sigaddset(&termination, SIGTERM);
  constexpr timespec kPatience{.tv_sec = 1, .tv_nsec = 500'000'000};
  ::sigtimedwait(&termination, nullptr, &kPatience);
}

void on_fatal_signal(int signal, siginfo_t* /*info*/, void* /*context*/) {
  const int interrupted_errno = errno;
  // A forked child has the handler too, but is no rank.
  if (::getpid() == reporting_process && signal_channel != nullptr) {
    if (signal == SIGINT && process.runtime->wait_reporter().defer_interrupt()) return;
    if (const diagnosis::ReportChannel* channel = signal_channel.exchange(nullptr)) {
      signal_report.signal = signal;
      signal_report.stack.read_interrupted();
      channel->report_signal(signal_report);
      if (signal == SIGINT) await_termination();
    }
  }
  // It is delivered as the handler returns, so a core dump shows the original place.
  ::signal(signal, SIG_DFL);
  ::raise(signal);
  errno = interrupted_errno;
}

struct sigaction action_for(int signal) {
  struct sigaction action {};
  ::sigaction(signal, nullptr, &action);
  return action;
}

}  // namespace

void report_fatal_signals() {
  if (!process.runtime->settings().flag("report.signals")) return;
  reporting_process = ::getpid();
  signal_channel = process.runtime->bootstrap().launcher().reports();
  if (signal_channel == nullptr) return;
  if (stack_t stack{}; ::sigaltstack(nullptr, &stack) == 0 && stack.ss_flags == SS_DISABLE) {
    stack = {.ss_sp = handler_stack.data(), .ss_flags = 0, .ss_size = handler_stack.size()};
    ::sigaltstack(&stack, nullptr);
  }
  struct sigaction action {};
  action.sa_sigaction = on_fatal_signal;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART;
  sigfillset(&action.sa_mask);
  for (const int signal : kFatalSignals) {
    if (action_for(signal).sa_handler == SIG_DFL) ::sigaction(signal, &action, nullptr);
  }
}

void stop_reporting_fatal_signals() {
  if (signal_channel.exchange(nullptr) == nullptr) return;
  for (const int signal : kFatalSignals) {
    if (action_for(signal).sa_sigaction == on_fatal_signal) ::signal(signal, SIG_DFL);
  }
}

}  // namespace minimpi::c
