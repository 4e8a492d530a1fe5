#pragma once

#include <map>
#include <memory>
#include <unordered_map>

#include "runtime/observe/trace_buffer.hpp"
#include "runtime/os/call_site.hpp"
#include "runtime/os/memory.hpp"
#include "runtime/protocol/link.hpp"

namespace minimpi::trace {

// Writes one rank's buffer. Call it with the runtime's lock held.
class Recorder {
 public:
  // Null unless the launcher asks for a trace.
  static std::unique_ptr<Recorder> from_environment(Rank size);

  Recorder(const os::Descriptor& buffer, std::size_t bytes, Rank size);
  ~Recorder();

  // `call` is a string literal.
  void enter(const char* call);
  void leave();
  void collective(std::string_view algorithm, ContextId context, Tag tag);
  // Says which window the current call is on, and its target unless that is negative.
  void window(std::string_view description, Rank target);
  void name_communicator(ContextId context, std::string_view name);

  // A link that records each frame and passes it to `link`.
  Link& recording_link(Link& link, Rank peer);
  void frame_read(Rank peer, const Frame& frame);

 private:
  class RecordingLink;

  void record(Event event, std::int64_t time = now());
  std::uint16_t intern(std::string_view name);

  os::Mapping mapping_;
  TraceBuffer& buffer_;
  std::uint64_t capacity_;
  std::uint64_t next_ = 0;
  std::map<std::string, std::uint16_t, std::less<>> names_;
  std::unordered_map<const char*, std::uint16_t> calls_;
  os::CallerFinder callers_;
  std::vector<std::unique_ptr<RecordingLink>> links_;
  std::vector<std::uint32_t> frames_read_;
};

}  // namespace minimpi::trace
