#include "base/log.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <atomic>

#include "base/json.h"
#include "base/text.h"

namespace corral {
namespace {

std::atomic<bool> logs_json = false;

spdlog::logger& logger() {
  static spdlog::logger instance = [] {
    spdlog::logger made("corral", std::make_shared<spdlog::sinks::stderr_sink_mt>());
    made.set_pattern("%Y-%m-%dT%H:%M:%S %l: %v");
    return made;
  }();
  return instance;
}

void write_log(spdlog::level::level_enum level, std::string_view message) {
  const std::string text = logs_json ? dump_json(printable(message)) : printable_line(message);
  logger().log(spdlog::source_loc{}, level, spdlog::string_view_t(text));
}

}  // namespace

void log_info(std::string_view message) { write_log(spdlog::level::info, message); }
void log_warning(std::string_view message) { write_log(spdlog::level::warn, message); }
void log_error(std::string_view message) { write_log(spdlog::level::err, message); }
void log_quietly() { logger().set_level(spdlog::level::warn); }

void log_as_json() {
  logs_json = true;
  logger().set_pattern(R"({"timestamp":"%Y-%m-%dT%H:%M:%S.%e+00:00","level":"%l","message":%v})",
                       spdlog::pattern_time_type::utc);
}

}  // namespace corral
