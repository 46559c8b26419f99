#include "domain/time.h"

#include <cstring>
#include <ctime>

#include "base/error.h"

namespace corral {

std::int64_t parse_iso_time(const std::string& text, const std::string& field) {
  std::tm parts{};
  const char* rest = strptime(text.c_str(), "%Y-%m-%d", &parts);
  if (rest != nullptr && (*rest == 'T' || *rest == ' ')) {
    rest = strptime(rest + 1, "%H:%M:%S", &parts);
    if (rest != nullptr && *rest == '.') rest += std::strspn(rest, ".0123456789");
    // An unescaped "+" in a query arrives as a space.
    std::string offset = rest == nullptr ? "" : rest;
    if (offset.starts_with(' ')) offset[0] = '+';
    if (!offset.empty()) {
      const char* end = strptime(offset.c_str(), "%z", &parts);
      rest = end != nullptr && *end == '\0' ? "" : nullptr;
    }
  }
  const std::int64_t offset_s = parts.tm_gmtoff;
  const int day = parts.tm_mday;
  const std::int64_t seconds = timegm(&parts) - offset_s;
  // timegm turns 30 February into a day in March.
  if (rest == nullptr || *rest != '\0' || parts.tm_mday != day) {
    throw invalid(field + " must be a date such as 2025-07-08, or an ISO 8601 time.");
  }
  return seconds * 1000;
}

std::int64_t parse_end_time(const std::string& text, const std::string& field) {
  constexpr std::int64_t kDayMs = 86'400'000;
  return parse_iso_time(text, field) + (text.find(':') == std::string::npos ? kDayMs : 0);
}

}  // namespace corral
