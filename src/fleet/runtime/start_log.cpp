#include "fleet/runtime/start_log.h"

#include <regex>
#include <utility>

#include "base/text.h"

namespace corral::runtime {
namespace {

constexpr std::size_t kMaxCauseBytes = 1000;

struct LogLine {
  std::string level;  // empty if no logger wrote it
  std::string text;
};

// As in "(EngineCore pid=7) ERROR 01-02 03:04:05 [core.py:99] text", where each part may be absent.
LogLine parse_log_line(std::string_view line) {
  static const std::regex kColour("\x1b\\[[0-9;]*m");
  static const std::regex kPrefix(
      R"((?:\([^()]* pid=\d+\) ?)?(?:([A-Z]+) [-\d]+ [:\d]+ \[[^\]]*\] ?)?(?:\[rank\d+\]: ?)?)");
  // The library recurses for each character, so it gets only as many as can be shown.
  const std::string plain =
      std::regex_replace(std::string(utf8_prefix(line, kMaxCauseBytes + 200)), kColour, "");
  std::smatch prefix;
  std::regex_search(plain, prefix, kPrefix, std::regex_constants::match_continuous);
  return {prefix[1], prefix.suffix()};
}

// The line that ends a traceback, such as "torch.OutOfMemoryError: CUDA out of memory."
bool names_exception(const std::string& text) {
  static const std::regex kException(R"([\w.]*(Error|Exception)(: |$))");
  return std::regex_search(text, kException, std::regex_constants::match_continuous);
}

}  // namespace

void StartLog::read(std::string_view line) {
  const auto [level, text] = parse_log_line(line);
  const bool was_in_message = std::exchange(is_in_message_, false);
  if (trim(text).empty()) return;
  last_line_ = text;
  // vLLM logs the exceptions that it survives at these levels.
  if (level == "WARNING" || level == "INFO" || level == "DEBUG") return;
  if (ascii_lower(text).find("error") != std::string::npos) error_line_ = text;
  if (is_settled_) return;

  if (text.starts_with("Exception ignored")) {
    skips_next_ = true;
  } else if (names_exception(text)) {
    if (std::exchange(skips_next_, false)) return;
    is_settled_ = !exception_.empty() && text.find("root cause") != std::string::npos;
    if (is_settled_) return;
    exception_ = text;
    is_in_message_ = true;
  } else if (was_in_message && text.starts_with(' ') && !text.starts_with("  File \"")) {
    // Pydantic's first line only counts the faults, and the indented ones name them.
    if (exception_.size() < kMaxCauseBytes) exception_ += concat(" ", trim(text));
    is_in_message_ = true;
  } else {
    is_in_message_ = was_in_message && exception_.find("validation error") != std::string::npos &&
                     text.find(' ') == std::string::npos;
    if (is_in_message_ && exception_.size() < kMaxCauseBytes) exception_ += concat(" ", text, ":");
  }
}

std::string StartLog::cause() const {
  const std::string& best = !exception_.empty() ? exception_
                            : has_error()       ? error_line_
                                                : last_line_;
  // Pydantic ends a fault with its whole input.
  return printable_line(utf8_prefix(best.substr(0, best.find(" [type=")), kMaxCauseBytes));
}

}  // namespace corral::runtime
