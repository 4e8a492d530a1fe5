#pragma once

#include <sched.h>
#include <sys/resource.h>

// Call it with all descriptors in use, up to the hard limit. It returns once another thread has
// tried in vain to open one, and has come back to try again. The library shows each try by raising
// the soft limit.
static inline void await_second_try_for_a_descriptor(void) {
  for (int tries = 0; tries < 2; ++tries) {
    struct rlimit limits;
    getrlimit(RLIMIT_NOFILE, &limits);
    limits.rlim_cur = limits.rlim_max - 1;
    setrlimit(RLIMIT_NOFILE, &limits);
    while (getrlimit(RLIMIT_NOFILE, &limits) == 0 && limits.rlim_cur != limits.rlim_max) {
      sched_yield();
    }
  }
}
