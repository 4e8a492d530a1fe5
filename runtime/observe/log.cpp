#include "runtime/observe/log.hpp"
#include "runtime/support/printable.hpp"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

namespace minimpi {

LogLevel Log::threshold_for(std::string_view level) {
  return level == "debug"     ? LogLevel::debug
         : level == "info"    ? LogLevel::info
         : level == "warning" ? LogLevel::warning
                              : LogLevel::off;
}

Log Log::to_stderr(std::string_view prefix, std::string_view level) {
  // A private logger: spdlog's registry belongs to the program.
  auto logger = std::make_shared<spdlog::logger>(std::string(prefix),
                                                 std::make_shared<spdlog::sinks::stderr_sink_mt>());
  logger->set_pattern("%n: %v");
  return {threshold_for(level),
          [logger](LogLevel, std::string_view line) { logger->info(printable(line)); }};
}

}  // namespace minimpi
