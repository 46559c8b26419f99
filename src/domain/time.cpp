#include "domain/time.h"

#include <chrono>
#include <cstring>
#include <ctime>

#include "base/clock.h"
#include "base/error.h"

namespace corral {

// std::chrono::parse takes four times as long as strptime, and a vote file has a time in each row.
std::int64_t parse_iso_time(const std::string& text, const std::string& field) {
  using namespace std::chrono;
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
  const year_month_day date = year(1900 + parts.tm_year) / (1 + parts.tm_mon) / parts.tm_mday;
  const seconds time = hours(parts.tm_hour) + minutes(parts.tm_min) + seconds(parts.tm_sec);
  if (rest == nullptr || *rest != '\0' || !date.ok() || time >= 24h) {
    throw invalid(field + " must be a date such as 2025-07-08, or an ISO 8601 time.");
  }
  return milliseconds(sys_days(date).time_since_epoch() + time - seconds(parts.tm_gmtoff)).count();
}

std::int64_t parse_end_time(const std::string& text, const std::string& field) {
  return parse_iso_time(text, field) + (text.find(':') == std::string::npos ? kDayMs : 0);
}

}  // namespace corral
