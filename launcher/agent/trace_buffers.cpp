#include "launcher/agent/trace_buffers.hpp"

#include <fmt/core.h>
#include <sys/resource.h>
#include <unistd.h>

#include "runtime/os/memory.hpp"

namespace minimpi::launcher {
namespace {

// `ulimit -f` covers shared memory too. A smaller buffer leaves out events, and the trace says so.
std::uint64_t within_file_size_limit(std::uint64_t capacity) {
  rlimit limit{};
  ::getrlimit(RLIMIT_FSIZE, &limit);
  while (capacity / 2 >= kLeastTraceEvents &&
         trace::TraceBuffer::bytes_for(capacity) > limit.rlim_cur) {
    capacity /= 2;
  }
  return capacity;
}

}  // namespace

std::string TraceBuffers::create(Rank rank, std::uint64_t capacity) {
  capacity_ = within_file_size_limit(capacity);
  trace_buffers_[rank] = os::create_nameless_memory(trace::TraceBuffer::bytes_for(capacity_));
  return fmt::format("/proc/{}/fd/{}", ::getpid(), trace_buffers_[rank].get());
}

std::optional<trace::Recording> TraceBuffers::take() {
  if (trace_buffers_.empty()) return std::nullopt;
  const auto buffer = trace_buffers_.extract(trace_buffers_.begin());
  const os::Mapping mapping(buffer.mapped(), trace::TraceBuffer::bytes_for(capacity_));
  return trace::read_recording(buffer.key(), *reinterpret_cast<trace::TraceBuffer*>(mapping.data()),
                               capacity_);
}

}  // namespace minimpi::launcher
