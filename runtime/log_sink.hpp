#pragma once

#include <functional>
#include <string_view>

namespace minimpi {

enum class LogLevel { debug, info, warning, off };

// Takes one remark. Any of a runtime's threads may call it.
using LogSink = std::function<void(LogLevel, std::string_view)>;

}  // namespace minimpi
