#pragma once

// Nonblocking byte streams on the event loop.

#include <functional>
#include <string>
#include <string_view>

#include "runtime/net/event_loop.hpp"

namespace minimpi::launcher {

// Hands on what arrives on a descriptor, and then an empty piece for its end.
class Source {
 public:
  using Receiver = std::function<void(std::string_view)>;

  Source(EventLoop& loop, os::Descriptor descriptor, Receiver receiver);
  Source(const Source&) = delete;
  Source& operator=(const Source&) = delete;

  bool open() const { return static_cast<bool>(watch_); }
  void close() { watch_.close(); }

  // A paused source leaves its bytes in the kernel, which in time blocks the writer.
  void pause() { paused_ = true; }
  void resume();
  // Reads what has arrived so far without waiting for the loop, paused or not.
  void drain();

 private:
  friend class Sink;

  bool read_once();

  Watch watch_;
  Receiver receiver_;
  bool paused_ = false;
  bool waiting_ = false;
};

// Writes to a descriptor, keeping what does not fit yet. Once nobody reads, it drops everything.
class Sink {
 public:
  Sink(EventLoop& loop, os::Descriptor descriptor);
  // Writes to the socket that the source reads, and so takes no descriptor.
  explicit Sink(const Source& source) : watch_(source.watch_) {}
  Sink(const Sink&) = delete;
  Sink& operator=(const Sink&) = delete;

  bool open() const { return static_cast<bool>(watch_); }
  void write(std::string_view bytes);
  // Calls back once nothing is kept any more, which may be at once.
  void when_empty(Callback callback);
  void close() { watch_.close(); }

 private:
  void flush();

  Watch watch_;
  std::string kept_;
  std::size_t written_ = 0;
  Callback when_empty_;
};

}  // namespace minimpi::launcher
