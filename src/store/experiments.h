// Experiments, their users and their signals. arena/experiments gives the texts their meaning.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace corral::store {

class Sql;

struct ExperimentRow {
  std::string id;
  std::int64_t created_ms = 0;
  std::int64_t stopped_ms = 0;  // 0 for the one that runs
  std::string plan;
  std::string progress;
};

struct RunningExperiment {
  std::string id;
  std::int64_t phase = 0;  // its split changes only with this
};

// `serving` holds the submissions that it keeps deployed.
void save_experiment(Sql& sql, const ExperimentRow& row, std::int64_t phase,
                     const std::set<std::string>& serving);
void save_experiment_progress(Sql& sql, const std::string& id, const std::string& progress);
std::optional<ExperimentRow> find_experiment(Sql& sql, const std::string& id);
// Newest first.
std::vector<ExperimentRow> list_experiments(Sql& sql, std::int64_t skip, std::int64_t limit);
std::optional<RunningExperiment> running_experiment(Sql& sql);
std::set<std::string> submissions_in_experiment(Sql& sql);

struct UserRow {
  std::string voter;
  std::string record;
};

std::optional<std::string> find_experiment_user(Sql& sql, const std::string& id,
                                                const std::string& voter);
// With no `due_ms`, the user exists and that time is unchanged.
void save_experiment_user(Sql& sql, const std::string& id, const UserRow& user,
                          std::optional<std::int64_t> due_ms);
std::vector<UserRow> experiment_users_due(Sql& sql, const std::string& id, std::int64_t now,
                                          std::int64_t limit);
std::vector<UserRow> experiment_users_after(Sql& sql, const std::string& id,
                                            const std::string& voter, std::int64_t limit);

struct SignalRow {
  std::string name;
  double value = 0;
  std::int64_t time_ms = 0;
};

// False if the user has one with that digest.
bool insert_signal(Sql& sql, const std::string& id, const std::string& voter,
                   const std::string& digest, const SignalRow& signal);
std::optional<SignalRow> delete_signal(Sql& sql, const std::string& id, const std::string& voter,
                                       const std::string& digest);
std::vector<SignalRow> signals_of(Sql& sql, const std::string& id, const std::string& voter);

// From every experiment, with their signals.
void delete_experiment_user(Sql& sql, const std::string& voter, std::int64_t now_ms);
// When each was deleted, for at least the last hour.
std::map<std::string, std::int64_t> erased_users(Sql& sql);

// The results at moments of an experiment's life, for its charts. Oldest first.
void insert_experiment_point(Sql& sql, const std::string& id, std::int64_t time_ms,
                             const std::string& point);
std::vector<std::string> experiment_points(Sql& sql, const std::string& id);

}  // namespace corral::store
