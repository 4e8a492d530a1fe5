// Usage: partitioned busy|idle
// A member that waits for the network to be cut, shrinks with no limit, and prints the outcome.
#include <cstdio>
#include <minimpi/minimpi.hpp>

int main(int argc, char** argv) try {
  const bool busy = argc > 1 && argv[1] == std::string_view("busy");
  minimpi::Group group = minimpi::join();
  group.barrier();
  std::puts("joined");
  std::fflush(stdout);
  try {
    while (busy) group.barrier();  // NOLINT(bugprone-infinite-loop): it ends by throwing
    group.recv_value<int>(minimpi::kAnySource);
  } catch (const minimpi::Error&) {
    group = group.shrink();
  }
  group.barrier();
  std::printf("a group of %d\n", group.size());
} catch (const minimpi::Error& error) {
  std::puts(error.what());
}
