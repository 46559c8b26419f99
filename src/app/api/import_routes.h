#pragma once

#include "app/api/routes.h"
#include "app/api/uploads.h"
#include "arena/imports/importer.h"

namespace corral::api {

void add_import_routes(net::Router& router, const Access& access, const Vault& vault,
                       store::Database& database, const Uploads& uploads,
                       arena::Importer& importer);

}  // namespace corral::api
