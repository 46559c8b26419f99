// An experiment within one transaction. The totals change together with the users that they sum.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "arena/experiments/experiment.h"
#include "arena/experiments/request.h"
#include "store/database.h"
#include "store/experiments.h"

namespace corral::experiments {

Experiment experiment_in(const store::ExperimentRow& row);
// Throws kNotFound.
Experiment get_experiment(store::Sql& sql, const std::string& id);
std::optional<Experiment> find_running(store::Sql& sql);
// The plan too.
void save_whole(store::Sql& sql, const Experiment& experiment);

// Call `save` after the changes.
class Users {
 public:
  Users(store::Sql& sql, Experiment& experiment) : sql_(sql), experiment_(experiment) {}

  void add_turns(const std::string& voter, std::span<const Turn> turns);
  // False if it was sent before. It counts if it is from after the user's first request, even
  // where another server has yet to store that.
  bool add_signal(const Signal& signal);
  // Only from the totals; the store deletes the rows.
  void forget(const std::string& voter);

  // Closes the days of return that are over, and drops those whom a change of shares has left
  // out, for one batch of users. Returns whether there are more.
  bool advance(std::int64_t now_ms);
  [[nodiscard]] bool owes_advance(std::int64_t now_ms) const;

  void save();

 private:
  std::optional<User> find(const std::string& voter);
  void replace(const std::string& voter, const std::optional<User>& before, const User& after);

  store::Sql& sql_;
  Experiment& experiment_;
};

}  // namespace corral::experiments
