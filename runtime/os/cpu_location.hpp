#pragma once

#include <compare>
#include <string>

namespace minimpi::os {

// Where a CPU lies in its machine. The numbers serve only to be compared.
struct CpuLocation {
  int socket = 0;
  int cache = 0;  // the last-level cache

  // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 takes the implied `< 0` for a pointer
  friend auto operator<=>(const CpuLocation&, const CpuLocation&) = default;
};

// It reads two small files, where loading the whole machine's topology would read thousands. What
// the kernel does not tell is 0. `root` is where /sys is.
CpuLocation locate_cpu(int cpu, const std::string& root = "");

}  // namespace minimpi::os
