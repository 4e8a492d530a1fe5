#include "launcher/links/channel.hpp"

#include "runtime/error.hpp"

namespace minimpi::launcher {
namespace {

constexpr int kBeatsPerLimit = 30;

}  // namespace

Channel::Channel(EventLoop& loop, os::Descriptor in, os::Descriptor out, Handlers handlers)
    : handlers_(std::move(handlers)),
      source_(loop, std::move(in), [this](std::string_view bytes) { receive(bytes); }),
      sink_(out ? Sink(loop, std::move(out)) : Sink(source_)) {}

void Channel::close() {
  source_.close();
  sink_.close();
}

void Channel::receive(std::string_view bytes) {
  std::string problem;
  if (!bytes.empty()) {
    try {
      parser_.feed(handlers_.filter ? handlers_.filter(bytes) : bytes);
      while (open()) {
        std::optional<Message> message = parser_.next();
        if (!message) break;
        handlers_.message(std::move(*message));
      }
      return;
    } catch (const Error& error) {
      if (error.fault() != Fault::protocol) throw;
      problem = error.what();
    }
  }
  close();
  handlers_.closed(problem);
}

void Heartbeat::start(Milliseconds limit) {
  heard();
  schedule(limit / kBeatsPerLimit);
}

void Heartbeat::schedule(Milliseconds interval) {
  timer_.start(interval, [this, interval] {
    // One beat early, which leaves time to end the job within the limit.
    if (++silent_beats_ >= kBeatsPerLimit - 1) return silent_();
    schedule(interval);
    beat_();
  });
}

}  // namespace minimpi::launcher
