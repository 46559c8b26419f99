// The sums from which an experiment's results follow, whose size does not depend on its users.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "arena/experiments/effect.h"
#include "arena/experiments/user.h"

namespace corral::experiments {

class Totals {
 public:
  Totals() = default;
  explicit Totals(std::size_t arms) : users_(arms) {}

  // To change a user, take them out, change them, and put them in again.
  void put_in(const User& user) { count(user, 1); }
  void take_out(const User& user) { count(user, -1); }

  // All whose last request went to that arm, measured or not.
  [[nodiscard]] std::int64_t users(int arm) const { return users_.at(arm); }
  // One for each group of users who entered under the same shares.
  [[nodiscard]] std::vector<Stratum> strata(const std::string& metric, int arm) const;
  // Each stratum weighs the same in every arm, so that a change of shares does not move it.
  [[nodiscard]] std::optional<double> mean(const std::string& metric, int arm) const;
  // Whether the arms got their shares of new users, by a test that errs in 1 experiment of 1,000.
  [[nodiscard]] bool fits(const Split& split) const;

  friend void to_json(Json& json, const Totals& totals);
  friend void from_json(const Json& json, Totals& totals);

 private:
  struct Cell {
    double users = 0;
    std::map<std::string, Moments> metrics;

    [[nodiscard]] Moments of(const std::string& metric) const;
    NLOHMANN_DEFINE_TYPE_INTRUSIVE(Cell, users, metrics)
  };

  void count(const User& user, int sign);

  std::vector<std::int64_t> users_;                         // by arm
  std::map<int, std::vector<std::int64_t>> arrivals_;       // by phase, then by arm
  std::map<std::pair<int, int>, std::vector<Cell>> cells_;  // by phase and restart, then by arm
};

}  // namespace corral::experiments
