// Times as programs and spreadsheets write them. One with no offset is UTC. Errors are clauses.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace corral::formats {

// Milliseconds since the Unix epoch if the date has its day, its month or its year first; nothing
// for an order in which it is no date. Most forms give the same time three times.
using TimeReadings = std::array<std::optional<std::int64_t>, 3>;

// Throws an Error if it is not a time.
TimeReadings read_time_cell(std::string_view cell);

// Works out the one order of a file's dates from those that can be read in only some.
class DateOrder {
 public:
  // Throws an Error if no order fits both this date and the earlier ones.
  void learn(const TimeReadings& readings, std::string_view cell);
  // Of a date that has been learned from; nothing while it could still be one of several times.
  [[nodiscard]] std::optional<std::int64_t> time_ms(const TimeReadings& readings) const;

 private:
  std::array<bool, 3> is_possible_{true, true, true};
};

}  // namespace corral::formats
