#pragma once

#include <string>

#include "base/json.h"
#include "store/database.h"

namespace corral::api {

// The latest promotions with their notes and evidence, newest first, for an admin to read. With an
// empty id, every submission's.
net::Task<Json> promotions_json(store::Database& database, std::string id);

}  // namespace corral::api
