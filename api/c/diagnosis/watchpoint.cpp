#include "api/c/diagnosis/watchpoint.hpp"

#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>

namespace minimpi::c {

struct Watchpoint::Slot {
  std::atomic<const void*> address = nullptr;  // null while it is free
  std::atomic<int> event = -1;
  std::atomic<const void*> after_use = nullptr;  // the instruction that follows the first use
};

namespace {

constinit std::array<Watchpoint::Slot, 4> watch_slots;

#if defined(__x86_64__) && defined(PERF_ATTR_SIZE_VER7)

void on_trap(int signal, siginfo_t* info, void* context) {
  constexpr int kFromPerfEvent = 6;  // TRAP_PERF, which older C libraries lack
  if (info->si_code != kFromPerfEvent) {
    ::signal(signal, SIG_DFL);
    ::raise(signal);
    return;
  }
  for (Watchpoint::Slot& slot : watch_slots) {
    if (slot.address != info->si_addr) continue;
    slot.after_use = reinterpret_cast<const void*>(
        static_cast<const ucontext_t*>(context)->uc_mcontext.gregs[REG_RIP]);
    ::ioctl(slot.event, PERF_EVENT_IOC_DISABLE, 0);
  }
}

// Fails if the program has a use of its own for the signal.
bool handle_traps() {
  struct sigaction action {};
  ::sigaction(SIGTRAP, nullptr, &action);
  if (action.sa_handler != SIG_DFL) return action.sa_sigaction == on_trap;
  action.sa_sigaction = on_trap;
  action.sa_flags = SA_SIGINFO | SA_RESTART;
  return ::sigaction(SIGTRAP, &action, nullptr) == 0;
}

int open_watch_event(ConstBytes bytes) {
  perf_event_attr watch{};
  watch.type = PERF_TYPE_BREAKPOINT;
  watch.size = sizeof watch;
  watch.bp_type = HW_BREAKPOINT_RW;
  watch.bp_addr = reinterpret_cast<std::uintptr_t>(bytes.data());
  // A power of two, to which the address must be aligned.
  watch.bp_len = HW_BREAKPOINT_LEN_8;
  while (watch.bp_len > bytes.size() || watch.bp_addr % watch.bp_len != 0) watch.bp_len /= 2;
  watch.sample_period = 1;
  watch.exclude_kernel = watch.exclude_hv = watch.remove_on_exec = watch.sigtrap = 1;
  if (!handle_traps()) return -1;
  return static_cast<int>(::syscall(SYS_perf_event_open, &watch, 0, -1, -1, PERF_FLAG_FD_CLOEXEC));
}

#else

int open_watch_event(ConstBytes /*bytes*/) { return -1; }

#endif

}  // namespace

Watchpoint::Watchpoint(ConstBytes bytes) {
  const auto free =
      std::ranges::find_if(watch_slots, [](const Slot& slot) { return slot.address == nullptr; });
  const int event = free != watch_slots.end() && !bytes.empty() ? open_watch_event(bytes) : -1;
  if (event < 0) return;
  slot_ = &*free;
  slot_->event = event;
  slot_->after_use = nullptr;
  slot_->address = bytes.data();
}

Watchpoint::~Watchpoint() {
  if (slot_ == nullptr) return;
  // Closing is not enough, since a forked child may hold the descriptor too.
  ::ioctl(slot_->event, PERF_EVENT_IOC_DISABLE, 0);
  ::close(slot_->event);
  slot_->address = nullptr;
}

std::optional<os::CodeAddress> Watchpoint::first_use() const {
  if (slot_ == nullptr || slot_->after_use == nullptr) return std::nullopt;
  return os::instruction_before(slot_->after_use);
}

}  // namespace minimpi::c
