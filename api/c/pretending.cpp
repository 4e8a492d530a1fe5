#include "api/c/pretending.hpp"

#include <csignal>

#include "api/c/entry.hpp"
#include "runtime/pretend/transport.hpp"
#include "runtime/runtime.hpp"
#include "runtime/support/lasting.hpp"

namespace minimpi::c {
namespace {

struct PendingKill : pretend::Injections::Kill {
  int calls_so_far = 0;
};

std::vector<PendingKill>& pending_kills() {
  return lasting([] { return std::vector<PendingKill>(); });
}

pretend::Transport* pretend_transport() {
  return process.engine != nullptr ? process.engine->job().pretend : nullptr;
}

}  // namespace

bool start_pretending() {
  const Communicator& world = process.runtime->world();
  const std::string& faults = process.runtime->settings().text("inject");
  pending_kills().clear();
  for (const auto& kill : pretend::Injections::parse(faults, world.size()).kills) {
    if (kill.rank == world.rank()) pending_kills().push_back({kill});
  }
  pretend::Transport* transport = pretend_transport();
  if (transport == nullptr) return !pending_kills().empty();
  process.has_virtual_time = transport->setup().shows_time;
  transport->clock().start_computing();
  return true;
}

void before_call(const char* name) {
  if (pretend::Transport* transport = pretend_transport()) transport->enter_call();
  for (PendingKill& kill : pending_kills()) {
    if (kill.call != name || ++kill.calls_so_far != kill.count) continue;
    process.runtime->log().write(LogLevel::warning, "--inject kills this rank at call {} of {}",
                                 kill.count, name);
    std::raise(SIGKILL);
  }
}

void after_call() {
  if (pretend::Transport* transport = pretend_transport()) transport->leave_call();
}

void stop_pretending() {
  for (const PendingKill& kill : pending_kills()) {
    process.runtime->log().write(LogLevel::warning,
                                 "--inject was to kill this rank at call {} of {}, but it made {}",
                                 kill.count, kill.call, kill.calls_so_far);
  }
}

std::optional<double> virtual_time() {
  const ApiCall this_call(nullptr);
  pretend::Transport* transport = pretend_transport();
  if (transport == nullptr) return std::nullopt;
  return 1e-9 * static_cast<double>(transport->nanoseconds_at(transport->clock().read()));
}

}  // namespace minimpi::c
