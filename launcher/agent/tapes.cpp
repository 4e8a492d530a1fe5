#include "launcher/agent/tapes.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include "runtime/os/memory.hpp"

namespace minimpi::launcher {

std::string Tapes::create(Rank rank, std::uint64_t capacity) {
  capacity_ = capacity;
  tapes_[rank] = os::create_nameless_memory(trace::TapeHead::bytes_for(capacity));
  return fmt::format("/proc/{}/fd/{}", ::getpid(), tapes_[rank].get());
}

std::optional<trace::Recording> Tapes::take() {
  if (tapes_.empty()) return std::nullopt;
  const auto tape = tapes_.extract(tapes_.begin());
  const os::Mapping mapping(tape.mapped(), trace::TapeHead::bytes_for(capacity_));
  return trace::play_back(tape.key(), *reinterpret_cast<trace::TapeHead*>(mapping.data()),
                          capacity_);
}

}  // namespace minimpi::launcher
