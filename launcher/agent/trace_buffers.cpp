#include "launcher/agent/trace_buffers.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include "runtime/os/memory.hpp"

namespace minimpi::launcher {

std::string TraceBuffers::create(Rank rank, std::uint64_t capacity) {
  capacity_ = capacity;
  trace_buffers_[rank] = os::create_nameless_memory(trace::TraceBuffer::bytes_for(capacity));
  return fmt::format("/proc/{}/fd/{}", ::getpid(), trace_buffers_[rank].get());
}

std::optional<trace::Recording> TraceBuffers::take() {
  if (trace_buffers_.empty()) return std::nullopt;
  const auto tape = trace_buffers_.extract(trace_buffers_.begin());
  const os::Mapping mapping(tape.mapped(), trace::TraceBuffer::bytes_for(capacity_));
  return trace::read_recording(tape.key(), *reinterpret_cast<trace::TraceBuffer*>(mapping.data()),
                               capacity_);
}

}  // namespace minimpi::launcher
