#pragma once

#include <cstddef>
#include <cstdint>

namespace bench {

// A chain of multiplications that takes about this long at 4 GHz. It is a fixed amount of work and
// not a wait for the clock, so CPU time that an MPI takes from the rank makes it longer.
[[gnu::noinline]] inline void compute(std::size_t microseconds) {
  constexpr std::size_t links_per_microsecond = 1000;
  std::uint64_t value = microseconds;
  for (std::size_t link = 0; link < microseconds * links_per_microsecond; ++link) {
    value = value * 0x9e3779b97f4a7c15 + 1;
    asm volatile("" : "+r"(value));
  }
}

}  // namespace bench
