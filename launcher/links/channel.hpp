#pragma once

#include <functional>
#include <string>

#include "launcher/links/stream.hpp"
#include "runtime/bootstrap/control.hpp"

namespace minimpi::launcher {

using control::Kind;
using control::Message;

// Control messages in both directions. Its handlers may close it, but not destroy it.
class Channel {
 public:
  struct Handlers {
    std::function<void(Message)> message;
    // The other side has closed, or has sent nonsense, which `problem` then describes.
    std::function<void(const std::string& problem)> closed;
    // If set, sees the bytes first and returns those that are messages.
    std::function<std::string_view(std::string_view)> filter = {};
  };

  // `out` may be empty, if `in` is a socket for both directions.
  Channel(EventLoop& loop, os::Descriptor in, os::Descriptor out, Handlers handlers);

  bool open() const { return source_.open(); }
  void send(const Message& message) { sink_.write(control::encode(message)); }
  void when_sent(Callback callback) { sink_.when_empty(std::move(callback)); }
  // Handles the messages that have arrived so far, without waiting for the loop.
  void drain() { source_.drain(); }
  void close();

 private:
  void receive(std::string_view bytes);

  Handlers handlers_;
  control::Parser parser_;
  Source source_;
  Sink sink_;
};

// Sends a message at intervals, and notices when the peer's own stop coming. It counts its own
// beats instead of reading a clock, so time that this process spends stopped or starved is not held
// against the peer.
class Heartbeat {
 public:
  Heartbeat(EventLoop& loop, Callback beat, Callback silent)
      : timer_(loop), beat_(std::move(beat)), silent_(std::move(silent)) {}

  void start(Milliseconds limit);
  void stop() { timer_.cancel(); }
  void heard() { silent_beats_ = 0; }

 private:
  void schedule(Milliseconds interval);

  Timer timer_;
  Callback beat_;
  Callback silent_;
  int silent_beats_ = 0;
};

}  // namespace minimpi::launcher
