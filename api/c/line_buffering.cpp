// Makes a rank's standard output line-buffered. A launcher connects it to a pipe, for which stdio
// would hold finished lines back, and lose them in a crash.
//
// This happens as the library is loaded, and so before main(). It covers what is printed before
// MPI_Init, and the program's own setvbuf comes later and stands.

#include <stdio_ext.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>

namespace minimpi::c {
namespace {

bool started_by_a_launcher() {
  constexpr const char* kRankVariables[] = {"MINIRUN_RANK", "PMI_RANK", "PMI_ID", "PMIX_RANK"};
  return std::ranges::any_of(kRankVariables,
                             [](const char* name) { return std::getenv(name) != nullptr; });
}

[[gnu::constructor]] void buffer_output_by_lines() {
  if (!started_by_a_launcher()) return;
  const std::size_t buffer_size = ::__fbufsize(stdout);
  if (buffer_size == 0) {
    std::setvbuf(stdout, nullptr, _IOLBF, 0);
    return;
  }
  // The stream has been used, so the program has loaded this library late, with dlopen. A buffer of
  // another size than stdio gives to a pipe is the program's own choice.
  constexpr std::size_t kUsualSize = 4096;
  if (buffer_size != kUsualSize || ::__flbf(stdout) != 0) return;
  // glibc changes such a stream properly only if it gets a new buffer, which must outlast exit().
  // NOLINTNEXTLINE(clang-analyzer-unix.Malloc)
  std::setvbuf(stdout, static_cast<char*>(std::malloc(kUsualSize)), _IOLBF, kUsualSize);
}

}  // namespace
}  // namespace minimpi::c
