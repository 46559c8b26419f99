#pragma once

#include <chrono>
#include <cstdint>
#include <string>

namespace corral {

inline constexpr std::int64_t kHourMs = 3'600'000;
inline constexpr std::int64_t kDayMs = 24 * kHourMs;
inline constexpr std::int64_t kWeekMs = 7 * kDayMs;

// Wall-clock time is stored and passed as milliseconds since the Unix epoch.
std::int64_t now_ms();

// "2025-07-08T12:26:19+00:00"
std::string iso_time(std::int64_t unix_ms);

// The date in Los Angeles, "2025-07-08". Where no zone files are installed, libstdc++ has a copy.
std::string pacific_date(std::int64_t unix_ms);

// The processor time that this thread has used, which the load on the machine does not change.
double thread_cpu_seconds();

class Stopwatch {
 public:
  [[nodiscard]] double seconds() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace corral
