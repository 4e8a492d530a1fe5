#include "runtime/observe/recorder.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "runtime/os/text.hpp"

namespace minimpi::trace {

namespace {

std::uint32_t thread_number() { return static_cast<std::uint32_t>(::pthread_self() >> 12); }

}  // namespace

class Recorder::RecordingLink final : public Link {
 public:
  RecordingLink(Recorder& recorder, Link& link, Rank peer)
      : Link(link), recorder_(recorder), link_(link), peer_(peer) {}

  bool try_write(const Frame& frame, const Payload& body, bool urgent) override {
    const std::int64_t start = now();
    if (!link_.try_write(frame, body, urgent)) return false;
    record(frame, body, start);
    return true;
  }

  bool write(const Frame& frame, const Payload& body, std::size_t& cursor) override {
    if (cursor != 0) return link_.write(frame, body, cursor);
    const std::int64_t start = now();
    const bool finished = link_.write(frame, body, cursor);
    if (finished || cursor != 0) record(frame, body, start);
    return finished;
  }

  void cut() override { link_.cut(); }
  std::uint64_t address_for_peer(ConstBytes bytes) const override {
    return link_.address_for_peer(bytes);
  }
  bool prefers_remote_read(std::uint64_t address) const override {
    return link_.prefers_remote_read(address);
  }
  bool read_remote(std::uint64_t address, Bytes out) override {
    return link_.read_remote(address, out);
  }
  void hide_addresses() override { link_.hide_addresses(); }

 private:
  void record(const Frame& frame, const Payload& body, std::int64_t time) {
    RtsBody rts{frame.size};
    if (frame.kind == FrameKind::rts) std::memcpy(&rts, body.data(), sizeof rts);
    recorder_.record({0, Event::Type::wrote, static_cast<std::uint8_t>(frame.kind), 0, frames_++,
                      peer_, frame.envelope.tag, frame.envelope.context, rts.size},
                     time);
  }

  Recorder& recorder_;
  Link& link_;
  Rank peer_;
  std::uint32_t frames_ = 0;
};

std::unique_ptr<Recorder> Recorder::from_environment(Rank size) {
  const std::string path(variable(kTraceBufferVariable));
  if (path.empty()) return nullptr;
  const os::Descriptor buffer(
      os::checked(::open(path.c_str(), O_RDWR | O_CLOEXEC), "open the trace"));
  const auto bytes = static_cast<std::size_t>(::lseek(buffer.get(), 0, SEEK_END));
  return std::make_unique<Recorder>(buffer, bytes, size);
}

Recorder::Recorder(const os::Descriptor& buffer, std::size_t bytes, Rank size)
    : mapping_(buffer, bytes),
      buffer_(*reinterpret_cast<TraceBuffer*>(mapping_.data())),
      capacity_((bytes - sizeof(TraceBuffer)) / sizeof(Event)),
      frames_read_(size) {
  // Of several programs that a script runs in turn, the last one is kept.
  buffer_.recorded = 0;
  buffer_.names_size = 0;
  intern("?");
}

Recorder::~Recorder() = default;

void Recorder::enter(const char* call) {
  const auto [entry, fresh] = calls_.try_emplace(call);
  if (fresh) entry->second = intern(call);
  Event event{.type = Event::Type::enter, .name = entry->second, .number = thread_number()};
  if (const os::CodeAddress* caller = callers_.find()) {
    event.tag = intern(caller->object);
    event.size = caller->offset;
  }
  record(event);
}

void Recorder::leave() { record({.type = Event::Type::leave, .number = thread_number()}); }

void Recorder::collective(std::string_view algorithm, ContextId context, Tag tag) {
  record(
      {.type = Event::Type::collective, .name = intern(algorithm), .tag = tag, .context = context});
}

void Recorder::window(std::string_view description, Rank target) {
  record({.type = Event::Type::window, .name = intern(description), .peer = target});
}

void Recorder::name_communicator(ContextId context, std::string_view name) {
  record({.type = Event::Type::communicator, .name = intern(name), .context = context});
}

Link& Recorder::recording_link(Link& link, Rank peer) {
  return *links_.emplace_back(std::make_unique<RecordingLink>(*this, link, peer));
}

void Recorder::frame_read(Rank peer, const Frame& frame) {
  record({.type = Event::Type::read,
          .frame_kind = static_cast<std::uint8_t>(frame.kind),
          .number = frames_read_[peer]++,
          .peer = peer});
}

void Recorder::record(Event event, std::int64_t time) {
  event.time = static_cast<std::uint64_t>(time);
  buffer_.events()[next_] = event;
  if (++next_ == capacity_) next_ = capacity_ / 2;
  buffer_.recorded.store(buffer_.recorded.load(std::memory_order_relaxed) + 1,
                         std::memory_order_release);
}

// Once the room for names is full, new ones read "?".
std::uint16_t Recorder::intern(std::string_view name) {
  if (const auto known = names_.find(name); known != names_.end()) return known->second;
  const std::size_t start = buffer_.names_size;
  if (start + name.size() >= buffer_.names.size()) return 0;
  buffer_.names[start + name.copy(&buffer_.names[start], name.size())] = '\0';
  buffer_.names_size += name.size() + 1;
  return names_.emplace(name, static_cast<std::uint16_t>(start)).first->second;
}

}  // namespace minimpi::trace
