// The sums of each submission's live traffic.
#pragma once

#include <string>

#include "domain/usage.h"

namespace corral::store {

class Sql;

void add_live_usage(Sql& sql, const std::string& id, const LiveUsage& more);
LiveUsage read_live_usage(Sql& sql, const std::string& id);

}  // namespace corral::store
