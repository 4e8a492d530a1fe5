#pragma once

#include <fmt/core.h>

#include <functional>
#include <string_view>
#include <utility>

namespace minimpi {

enum class LogLevel { debug, info, warning, off };

// Where a runtime's remarks go. A default one discards them: the library itself never prints.
class Log {
 public:
  using Sink = std::function<void(LogLevel, std::string_view)>;

  Log() = default;
  Log(LogLevel threshold, Sink sink) : threshold_(threshold), sink_(std::move(sink)) {}

  // Lines on stderr, each starting with `prefix`. `level` is a value of the `log.level` setting.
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
