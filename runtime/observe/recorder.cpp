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
    const std::int64_t start = recorder_.now();
    if (!link_.try_write(frame, body, urgent)) return false;
    record(frame, body, start);
    return true;
  }

  bool write(const Frame& frame, const Payload& body, std::size_t& cursor) override {
    if (cursor != 0) return link_.write(frame, body, cursor);
    const std::int64_t start = recorder_.now();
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
    if (frame.kind == FrameKind::rts || frame.kind == FrameKind::eager_sync) ++tickets_;
    recorder_.follow_thread();
    recorder_.record({0, Event::Type::wrote, static_cast<std::uint8_t>(frame.kind), tickets_,
                      frames_++, peer_, frame.envelope.tag, frame.envelope.context, rts.size},
                     time);
  }

  Recorder& recorder_;
  Link& link_;
  Rank peer_;
  std::uint32_t frames_ = 0;
  std::uint16_t tickets_ = 0;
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
      next_(buffer_.next_place(capacity_)),
      frames_read_(size) {
  // Programs that a script runs in turn share the buffer.
  for (std::size_t start = 0; start < buffer_.names_size;) {
    const std::string_view name = &buffer_.names[start];
    names_.emplace(name, start);
    start += name.size() + 1;
  }
  for (CallTotal& total : std::span(buffer_.totals).first(buffer_.totals_size)) {
    totals_[{total.name, total.object, total.offset}] = &total;
  }
  intern("?");
  total_for(0, 0, 0);
  if (buffer_.runs++ != 0) record({.type = Event::Type::next_run}, now());
}

Recorder::~Recorder() = default;

void Recorder::enter(const char* call) {
  const auto [entry, fresh] = calls_.try_emplace(call);
  if (fresh) entry->second = intern(call);
  thread_ = thread_number();
  Event event{.type = Event::Type::enter, .name = entry->second, .number = thread_};
  if (const os::CodeAddress* caller = callers_.find()) {
    event.tag = intern(caller->object);
    event.size = caller->offset;
  }
  const std::int64_t time = now();
  if (OpenCall& open = open_calls_[thread_]; open.depth++ == 0) {
    open.start = time;
    open.total = &total_for(event.name, static_cast<std::uint16_t>(event.tag), event.size);
    ++open.total->calls;
  }
  record(event, time);
}

void Recorder::leave() {
  thread_ = thread_number();
  const std::int64_t time = now();
  if (OpenCall& open = open_calls_[thread_]; --open.depth == 0)
    open.total->time += time - open.start;
  record({.type = Event::Type::leave, .number = thread_}, time);
}

void Recorder::note(const Event& event, std::string_view name) {
  follow_thread();
  if (event.type == Event::Type::starts_send || event.type == Event::Type::gives_operand ||
      event.type == Event::Type::accesses) {
    if (const OpenCall& open = open_calls_[thread_]; open.depth > 0)
      open.total->bytes += event.size;
  }
  Event named = event;
  if (!name.empty()) named.name = intern(name);
  record(named, now());
}

void Recorder::restart(ContextId context, Tag tag, Rank first_member) {
  note({.type = Event::Type::restarts,
        .number = ++restarts_[{context, tag}],
        .peer = first_member,
        .tag = tag,
        .context = context});
}

void Recorder::window(std::string_view description, Rank target) {
  note({.type = Event::Type::window, .peer = target}, description);
}

void Recorder::name_communicator(ContextId context, std::string_view name) {
  note({.type = Event::Type::communicator, .context = context}, name);
}

Link& Recorder::recording_link(Link& link, Rank peer) {
  note({.type = Event::Type::link, .peer = peer, .size = link.eager_limit});
  return *links_.emplace_back(std::make_unique<RecordingLink>(*this, link, peer));
}

void Recorder::frame_read(Rank peer, const Frame& frame) {
  note({.type = Event::Type::read,
        .kind = static_cast<std::uint8_t>(frame.kind),
        .number = frames_read_[peer]++,
        .peer = peer});
}

void Recorder::follow_thread() {
  if (thread_ == thread_number()) return;
  thread_ = thread_number();
  record({.type = Event::Type::thread, .number = thread_}, now());
}

// Once the room for totals is full, new places share the first, which has no name.
CallTotal& Recorder::total_for(std::uint16_t name, std::uint16_t object, std::uint64_t offset) {
  CallTotal*& total = totals_[{name, object, offset}];
  if (total != nullptr) return *total;
  if (buffer_.totals_size == buffer_.totals.size()) return buffer_.totals.front();
  total = &buffer_.totals[buffer_.totals_size++];
  return *total = {name, object, offset};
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
