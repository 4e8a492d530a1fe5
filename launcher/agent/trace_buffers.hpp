#pragma once

#include <map>
#include <optional>
#include <string>

#include "runtime/observe/trace_buffer.hpp"
#include "runtime/os/descriptor.hpp"

namespace minimpi::launcher {

inline constexpr std::uint64_t kLeastTraceEvents = 1 << 10;

// The shared memory in which one host's ranks record their traces. The agent holds it, so it
// outlasts a rank's crash.
class TraceBuffers {
 public:
  // Returns the path at which the rank finds it.
  std::string create(Rank rank, std::uint64_t capacity);
  // Reads and frees the next buffer; nothing once all are.
  std::optional<trace::Recording> take();

 private:
  std::map<Rank, os::Descriptor> trace_buffers_;
  std::uint64_t capacity_ = 0;
};

}  // namespace minimpi::launcher
