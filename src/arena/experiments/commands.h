// Starting, changing and ending an experiment, each within a transaction.
#pragma once

#include <string>

#include "arena/experiments/experiment.h"
#include "domain/settings.h"
#include "store/database.h"

namespace corral::experiments {

// Throws kConflict if one is running, or an arm could not answer as the champion.
Experiment start(store::Sql& sql, Plan plan, const Settings& settings);
// `body` has the new percentages.
void change(store::Sql& sql, const std::string& id, const Json& body);
// It does nothing to one that has ended. `reason` completes "It ended because".
void stop(store::Sql& sql, const std::string& id, const std::string& reason);
void stop_running(store::Sql& sql, const std::string& reason);

// Whether `act` has anything to do.
bool calls_for_action(store::Sql& sql, const Experiment& experiment, std::int64_t now_ms);
// Stops harmful arms, announces verdicts, and adds a point to the charts.
void act(store::Sql& sql, Experiment& experiment, std::int64_t now_ms);

// `{time_ms, arms: [{users, metrics: {NAME: [value, lower, upper]}}]}`
Json point_of(const Experiment& experiment, std::int64_t time_ms);

}  // namespace corral::experiments
