#include "app/formats/time_cell.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstring>
#include <ctime>

#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"

namespace corral::formats {
namespace {

TimeReadings in_any_order(std::int64_t time_ms) { return {time_ms, time_ms, time_ms}; }

// Its size tells its unit.
std::optional<std::int64_t> counted_time_ms(double number, std::string_view cell) {
  constexpr double kFirstSheetDay = 25'569;  // 1970-01-01, in days from a spreadsheet's day 0
  constexpr double kLastSheetDay = 73'050;   // 2099-12-31
  constexpr double kMostSeconds = 1e11;
  if (std::isnan(number) || number < 0 || number >= kMostSeconds * 1e9) return std::nullopt;
  if (const std::size_t mark = cell.find_first_of("eE"); mark < std::strlen("1.714550400")) {
    throw invalid(
        concat("the time ", in_quotes(cell),
               " has lost digits; format the column as whole numbers and save it again."));
  }
  if (number >= kFirstSheetDay && number <= kLastSheetDay) {
    return 1000 * std::llround((number - kFirstSheetDay) * kDayMs / 1000);
  }
  while (number >= kMostSeconds) number /= 1000;  // from milli-, micro- or nanoseconds
  return static_cast<std::int64_t>(number * 1000);
}

// Reads on from where it stopped, which is null after a failure.
const char* scan(const char* rest, const char* format, std::tm& parts) {
  return rest == nullptr ? nullptr : strptime(rest, format, &parts);
}

// What follows a date: nothing, or a time of day with perhaps a zone.
std::optional<std::int64_t> clock_ms(const char* rest) {
  rest += std::strspn(rest, "T, ");
  if (*rest == '\0') return 0;
  for (const char* format : {"%I:%M:%S %p", "%I:%M %p", "%H:%M:%S", "%H:%M"}) {
    std::tm parts{};
    const char* end = scan(rest, format, parts);
    if (end == nullptr) continue;
    if (*end == '.' || *end == ',') end += 1 + std::strspn(end + 1, "0123456789");
    end += std::strspn(end, " ");
    if (std::string_view(end).starts_with("UTC") || std::string_view(end).starts_with("GMT"))
      end += 3;
    if (*end != '\0') end = scan(end, "%z", parts);
    if (end == nullptr || *end != '\0') return std::nullopt;
    return 1000 * (3600L * parts.tm_hour + 60L * parts.tm_min + parts.tm_sec - parts.tm_gmtoff);
  }
  return std::nullopt;
}

// By the first format that fits. %Y takes two digits too, which no time here can have.
std::optional<std::int64_t> dated_time_ms(const std::string& text,
                                          std::initializer_list<const char*> formats) {
  using namespace std::chrono;
  for (const char* format : formats) {
    std::tm parts{};
    const char* rest = scan(text.c_str(), format, parts);
    const year_month_day date = year(1900 + parts.tm_year) / (1 + parts.tm_mon) / parts.tm_mday;
    if (rest == nullptr || !date.ok() || date.year() < year(1900)) continue;
    if (*rest != '\0' && std::strchr("T, ", *rest) == nullptr) continue;
    if (const auto clock = clock_ms(rest))
      return sys_days(date).time_since_epoch().count() * kDayMs + *clock;
  }
  return std::nullopt;
}

TimeReadings readings_of(std::string text) {
  std::string number = text;
  std::ranges::replace(number, ',', '.');
  if (const auto value = parse_double(number)) {
    auto time_ms =
        text.size() == std::strlen("20240501") ? dated_time_ms(text, {"%Y%m%d"}) : std::nullopt;
    if (!time_ms) time_ms = counted_time_ms(*value, text);
    return time_ms ? in_any_order(*time_ms) : TimeReadings{};
  }
  text = replaced(std::move(text), "\u202F", " ");  // as some programs put before AM
  if (const auto time_ms = dated_time_ms(
          text, {"%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d.%m.%Y", "%d.%m.%y", "%d %b %Y", "%d-%b-%Y",
                 "%d-%b-%y", "%b %d, %Y", "%b %d %Y", "%a, %d %b %Y", "%a, %b %d, %Y"})) {
    return in_any_order(*time_ms);
  }
  const bool may_start_with_year = text.find_first_of("/-") == 2;
  return {dated_time_ms(text, {"%d/%m/%Y", "%d-%m-%Y", "%d/%m/%y", "%d-%m-%y"}),
          dated_time_ms(text, {"%m/%d/%Y", "%m-%d-%Y", "%m/%d/%y", "%m-%d-%y"}),
          may_start_with_year ? dated_time_ms(text, {"%y/%m/%d", "%y-%m-%d"}) : std::nullopt};
}

}  // namespace

TimeReadings read_time_cell(std::string_view cell) {
  const TimeReadings readings = readings_of(std::string(cell));
  if (readings == TimeReadings{}) {
    throw invalid(concat("the time ", in_quotes(cell),
                         " must be a date such as 2025-07-08, an ISO 8601 time or a Unix time."));
  }
  return readings;
}

void DateOrder::learn(const TimeReadings& readings, std::string_view cell) {
  for (std::size_t order = 0; order < readings.size(); ++order) {
    if (!readings[order]) is_possible_[order] = false;
  }
  if (std::ranges::count(is_possible_, true) == 0) {
    throw invalid(concat("the date ", in_quotes(cell),
                         " has its day and month in another order than an earlier one; write the "
                         "dates as 2025-07-08."));
  }
}

std::optional<std::int64_t> DateOrder::time_ms(const TimeReadings& readings) const {
  std::optional<std::int64_t> agreed;
  for (std::size_t order = 0; order < readings.size(); ++order) {
    if (!is_possible_[order]) continue;
    if (agreed && agreed != readings[order]) return std::nullopt;
    agreed = readings[order];
  }
  return agreed;
}

}  // namespace corral::formats
