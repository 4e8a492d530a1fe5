#pragma once

#include <fmt/core.h>

#include <string_view>
#include <utility>

#include "runtime/log_sink.hpp"

namespace minimpi {

// Where a runtime's remarks go. A default one discards them: the library itself never prints.
class Log {
 public:
  using Sink = LogSink;

  Log() = default;
  Log(LogLevel threshold, Sink sink) : threshold_(threshold), sink_(std::move(sink)) {}

  // `level` is a value of the `log.level` setting.
  static LogLevel threshold_for(std::string_view level);
  // Lines on stderr, each starting with `prefix`.
  static Log to_stderr(std::string_view prefix, std::string_view level);

  bool enabled(LogLevel level) const { return level >= threshold_; }

  template <class... Args>
  void write(LogLevel level, fmt::format_string<Args...> format, Args&&... args) const {
    if (enabled(level)) sink_(level, fmt::format(format, std::forward<Args>(args)...));
  }

 private:
  LogLevel threshold_ = LogLevel::off;
  Sink sink_;
};

}  // namespace minimpi
