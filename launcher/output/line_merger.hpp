#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>

namespace minimpi::launcher {

// Merges many writers' output so that their lines never mix. It does no I/O and reads no clock.
//
// Whole lines pass at once. An unfinished line, such as a prompt or a progress bar, is shown after
// a moment, and then the other writers wait for its end. If that takes too long, a newline is put
// in, so one writer cannot silence the rest.
class LineMerger {
 public:
  using Clock = std::chrono::steady_clock;
  using Writer = int;
  using Emit = std::function<void(Writer, std::string_view)>;

  // How long a fragment, which is an unfinished line, is held before it is shown.
  static constexpr std::chrono::milliseconds kFragmentDelay{30};
  // How long the other writers then wait for the end of that line.
  static constexpr std::chrono::milliseconds kOpenLineWait{1000};
  // In place of kFragmentDelay, for a fragment that probably ends where a stdio buffer ran full.
  static constexpr std::chrono::milliseconds kBufferTailDelay{10000};
  static constexpr std::size_t kMostHeld = std::size_t{16} << 20;

  explicit LineMerger(Emit emit) : emit_(std::move(emit)) {}

  // `tag` goes before each of the writer's lines.
  void write(Writer writer, std::string_view tag, std::string_view text, Clock::time_point now);
  // The writer's last line is complete, with or without a newline.
  void end(Writer writer, Clock::time_point now);
  // Shows what is due, and returns when to call again.
  std::optional<Clock::time_point> poll(Clock::time_point now);
  void flush();

 private:
  struct Held {
    std::string tag;
    std::string text;
    std::size_t fragment_start = 0;  // just after the last newline
    Clock::time_point fragment_due;
  };

  void continue_open_line();
  void show(std::map<Writer, Held>::iterator held, std::size_t length);
  void show_due(Clock::time_point now);

  Emit emit_;
  std::map<Writer, Held> held_;
  std::size_t held_bytes_ = 0;
  std::optional<Writer> open_line_;  // whose unfinished line was shown last
  std::set<Writer> ended_;
  std::optional<Clock::time_point> open_line_deadline_;
};

}  // namespace minimpi::launcher
