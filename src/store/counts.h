#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "domain/status.h"

namespace corral::store {

class Sql;

// A status that none has is absent.
std::map<Status, std::int64_t> count_submissions(Sql& sql);

// Those of one developer's that hold memory or disk, or are about to.
std::int64_t count_live_submissions(Sql& sql, const std::string& owner);

}  // namespace corral::store
