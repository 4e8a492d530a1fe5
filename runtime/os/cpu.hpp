#pragma once

namespace minimpi::os {

// One turn of a spin loop. It leaves the core to its other hardware thread for a moment, and keeps
// the loop from asking for a cache line again while another core is writing it.
inline void cpu_relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("isb" ::: "memory");  // `yield` takes no time on most cores
#endif
}

}  // namespace minimpi::os
