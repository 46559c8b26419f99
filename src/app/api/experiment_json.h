#pragma once

#include "arena/experiments/experiment.h"
#include "domain/principal.h"
#include "domain/settings.h"
#include "store/database.h"

namespace corral::api {

Json experiment_json(const experiments::Experiment& experiment);
// With each arm's `live`, as in its submission's record.
Json experiment_with_costs(store::Sql& sql, const experiments::Experiment& experiment,
                           const Principal& admin, const Settings& settings);

}  // namespace corral::api
