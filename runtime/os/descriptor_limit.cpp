#include "runtime/os/descriptor_limit.hpp"

#include <fcntl.h>
#include <sys/resource.h>

#include <algorithm>
#include <utility>

#include "runtime/error.hpp"

namespace minimpi::os {
namespace {

rlimit descriptor_limits() {
  rlimit limits{};
  ::getrlimit(RLIMIT_NOFILE, &limits);
  return limits;
}

}  // namespace

OutOfDescriptors::OutOfDescriptors()
    : Error(Fault::system,
            fmt::format("out of descriptors: the hard limit on open files (ulimit -Hn) is {}",
                        hard_descriptor_limit())) {}

std::size_t hard_descriptor_limit() { return descriptor_limits().rlim_max; }

unsigned long raise_descriptor_limit() {
  rlimit limits = descriptor_limits();
  const unsigned long before = std::exchange(limits.rlim_cur, limits.rlim_max);
  ::setrlimit(RLIMIT_NOFILE, &limits);
  return before;
}

// The kernel always gives out the lowest free number, so all those below the newest are in use.
void keep_descriptors_spare(int newest) {
  constexpr rlim_t kSpare = 64;
  while (newest + kSpare >= descriptor_limits().rlim_cur && double_descriptor_limit()) {
  }
}

bool double_descriptor_limit() {
  rlimit limits = descriptor_limits();
  if (limits.rlim_cur == limits.rlim_max) return false;
  limits.rlim_cur = std::min(2 * limits.rlim_cur + 1, limits.rlim_max);
  return ::setrlimit(RLIMIT_NOFILE, &limits) == 0;
}

void require_descriptors(std::size_t count, std::string_view purpose) {
  // The lowest limit that has `count` free numbers below it.
  std::size_t needed = 0;
  for (std::size_t free = 0; free < count; ++needed) {
    if (::fcntl(static_cast<int>(needed), F_GETFD) < 0) ++free;
  }
  if (needed <= hard_descriptor_limit()) return;
  fail(Fault::system, "{} need a limit on open files of {} (ulimit -n), but the hard limit is {}",
       purpose, needed, hard_descriptor_limit());
}

}  // namespace minimpi::os
