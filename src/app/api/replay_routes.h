#pragma once

#include "app/api/routes.h"
#include "app/api/uploads.h"
#include "arena/replay/replays.h"

namespace corral::api {

void add_replay_routes(net::Router& router, const Access& access, const Directory& directory,
                       const Uploads& uploads, const replay::Replays& replays,
                       arena::Eraser& eraser);

}  // namespace corral::api
