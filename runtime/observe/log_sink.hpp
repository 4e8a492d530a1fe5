#pragma once

#include <functional>
#include <string_view>
#include <utility>

namespace minimpi {

enum class LogLevel { debug, info, warning, off };

// Takes one remark. Any of a runtime's threads may call it.
using LogSink = std::function<void(LogLevel, std::string_view)>;

// A Log without the formatting, for headers that users compile and that so cannot include fmt.
class PlainLog {
 public:
  PlainLog() = default;
  PlainLog(LogLevel threshold, LogSink sink) : threshold_(threshold), sink_(std::move(sink)) {}

  bool enabled(LogLevel level) const { return level >= threshold_; }
  void say(LogLevel level, std::string_view remark) const {
    if (enabled(level)) sink_(level, remark);
  }

 private:
  LogLevel threshold_ = LogLevel::off;
  LogSink sink_;
};

}  // namespace minimpi
