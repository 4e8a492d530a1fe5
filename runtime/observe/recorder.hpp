#pragma once

#include <functional>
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
  // Records an event of any other type, at the present time.
  void note(const Event& event, std::string_view name = {});
  // Each start of a persistent collective is a collective of its own.
  void restart(ContextId context, Tag tag, Rank first_member);
  // Says which window the current call is on, and its target unless that is negative.
  void window(std::string_view description, Rank target);
  void name_communicator(ContextId context, std::string_view name);

  // A link that records each frame and passes it to `link`.
  Link& recording_link(Link& link, Rank peer);
  void frame_read(Rank peer, const Frame& frame);

  // The clock of its events, which a pretend network replaces.
  std::function<std::int64_t()> now = trace::now;

 private:
  class RecordingLink;

  // A thread's outermost call. Those that its callbacks make count as part of it.
  struct OpenCall {
    int depth = 0;
    std::int64_t start = 0;
    CallTotal* total = nullptr;
  };

  void follow_thread();
  void record(Event event, std::int64_t time);
  CallTotal& total_for(std::uint16_t name, std::uint16_t object, std::uint64_t offset);
  std::uint16_t intern(std::string_view name);

  os::Mapping mapping_;
  TraceBuffer& buffer_;
  std::uint64_t capacity_;
  std::uint64_t next_ = 0;
  std::map<std::string, std::uint16_t, std::less<>> names_;
  std::unordered_map<const char*, std::uint16_t> calls_;
  os::CallerFinder callers_;
  std::map<std::tuple<std::uint16_t, std::uint16_t, std::uint64_t>, CallTotal*> totals_;
  std::uint32_t thread_ = 0;
  std::map<std::uint32_t, OpenCall> open_calls_;  // by thread
  std::map<std::pair<ContextId, Tag>, std::uint32_t> restarts_;
  std::vector<std::unique_ptr<RecordingLink>> links_;
  std::vector<std::uint32_t> frames_read_;
};

}  // namespace minimpi::trace
