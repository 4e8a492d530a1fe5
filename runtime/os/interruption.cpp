#include "runtime/os/interruption.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <utility>

namespace minimpi::os {
namespace {

thread_local Interruption* innermost_interruption = nullptr;

}  // namespace

Interruption::Interruption(Check check)
    : check_(check), outer_(std::exchange(innermost_interruption, this)) {}

Interruption::~Interruption() { innermost_interruption = outer_; }

bool Interruption::possible() {
  return innermost_interruption != nullptr && innermost_interruption->check_ != nullptr;
}

bool Interruption::is_due() {
  if (!possible()) return false;
  auto& due = innermost_interruption->due_;
  const auto now = std::chrono::steady_clock::now();
  if (due.time_since_epoch().count() == 0) due = now + kInterval;
  return now >= due;
}

bool Interruption::poll() {
  if (!is_due()) return false;
  Interruption& own = *innermost_interruption;
  const bool on_main_thread = ::syscall(SYS_gettid) == ::getpid();
  own.requested_ = on_main_thread && own.check_() != 0;
  if (own.requested_ || !on_main_thread) own.check_ = nullptr;
  own.due_ = std::chrono::steady_clock::now() + kInterval;
  return own.requested_;
}

bool Interruption::requested() {
  return innermost_interruption != nullptr && innermost_interruption->requested_;
}

}  // namespace minimpi::os
