#pragma once

#include <fmt/core.h>

#include <string_view>
#include <utility>

#include "runtime/observe/log_sink.hpp"

namespace minimpi {

// Where a runtime's remarks go. A default one discards them: the library itself never prints.
class Log : public PlainLog {
 public:
  using PlainLog::PlainLog;

  // `level` is a value of the `log.level` setting.
  static LogLevel threshold_for(std::string_view level);
  // Lines on stderr, each starting with `prefix`.
  static Log to_stderr(std::string_view prefix, std::string_view level);

  template <class... Args>
  void write(LogLevel level, fmt::format_string<Args...> format, Args&&... args) const {
    if (enabled(level)) say(level, fmt::format(format, std::forward<Args>(args)...));
  }
};

}  // namespace minimpi
