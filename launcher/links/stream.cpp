#include "launcher/links/stream.hpp"

#include <unistd.h>

#include <array>
#include <cerrno>
#include <utility>

namespace minimpi::launcher {

Source::Source(EventLoop& loop, os::Descriptor descriptor, Receiver receiver)
    : watch_(loop, std::move(descriptor)), receiver_(std::move(receiver)) {
  resume();
}

void Source::resume() {
  paused_ = false;
  if (!watch_ || std::exchange(waiting_, true)) return;
  watch_.when_readable([this] {
    waiting_ = false;
    if (!paused_) read_once();
    if (!paused_) resume();
  });
}

void Source::drain() {
  // More than any pipe or socket holds, yet an end if the writer is still at it.
  constexpr int kMostReads = 256;
  for (int reads = 0; reads < kMostReads && watch_ && read_once(); ++reads) {
  }
}

bool Source::read_once() {
  std::array<char, 65536> buffer;
  const ssize_t count = ::read(watch_.descriptor(), buffer.data(), buffer.size());
  if (count < 0 && errno == EAGAIN) return false;
  if (count <= 0) close();
  receiver_(count > 0 ? std::string_view(buffer.data(), count) : std::string_view());
  return count > 0;
}

Sink::Sink(EventLoop& loop, os::Descriptor descriptor) : watch_(loop, std::move(descriptor)) {}

void Sink::write(std::string_view bytes) {
  if (!watch_) return;
  const bool idle = kept_.empty();
  kept_ += bytes;
  if (idle) flush();
}

void Sink::when_empty(Callback callback) {
  if (kept_.empty() || !watch_) {
    callback();
  } else {
    when_empty_ = std::move(callback);
  }
}

void Sink::flush() {
  while (watch_ && written_ < kept_.size()) {
    const ssize_t count =
        ::write(watch_.descriptor(), kept_.data() + written_, kept_.size() - written_);
    if (count >= 0) {
      written_ += count;
    } else if (errno == EAGAIN) {
      // A stream that never runs dry must not keep its whole past.
      if (written_ > kept_.size() / 2) kept_.erase(0, std::exchange(written_, 0));
      watch_.when_writable([this] { flush(); });
      return;
    } else {
      close();
    }
  }
  kept_.clear();
  written_ = 0;
  if (when_empty_) std::exchange(when_empty_, nullptr)();
}

}  // namespace minimpi::launcher
