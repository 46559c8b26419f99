// The feed of events, and webhooks.
#pragma once

#include "app/api/directory.h"
#include "app/auth/access.h"
#include "base/net/router.h"
#include "store/events.h"

namespace corral::api {

// Those that pass the filter and the query's `type`, and that the reader may see: all for an admin,
// and their own for a developer. Throws kForbidden for an app.
net::Task<Json> events_for(const net::Request& request, Principal reader, store::EventFilter filter,
                           const Directory& directory);

void add_event_routes(net::Router& router, const auth::Access& access, const Directory& directory);

}  // namespace corral::api
