#pragma once

#include <optional>

#include "runtime/os/call_site.hpp"
#include "runtime/payload.hpp"

namespace minimpi::c {

// Has the processor watch whether this thread touches the first few of some bytes, as a debugger
// would. It sees nothing unless one of the four debug registers of x86-64 is free, Linux is 5.13 or
// later, and the process may call perf_event_open.
class Watchpoint {
 public:
  explicit Watchpoint(ConstBytes bytes);
  Watchpoint(const Watchpoint&) = delete;
  Watchpoint& operator=(const Watchpoint&) = delete;
  ~Watchpoint();

  // The first instruction that has touched them.
  std::optional<os::CodeAddress> first_use() const;

  struct Slot;

 private:
  Slot* slot_ = nullptr;
};

}  // namespace minimpi::c
