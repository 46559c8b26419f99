// The JSON routes. docs/openapi.json describes each. Every group, and every handler
// in it, is given only the parts that it uses, which must outlive the router.
#pragma once

#include "app/api/details.h"
#include "app/auth/access.h"
#include "arena/battles/battles.h"
#include "arena/battles/eraser.h"
#include "arena/experiments/traffic.h"
#include "arena/leaderboard/retirer.h"
#include "arena/safety/judge.h"
#include "base/net/router.h"
#include "fleet/pipeline/commands.h"
#include "fleet/pipeline/intake.h"

namespace corral::api {

using auth::Access;

void add_service_routes(net::Router& router, auth::Rates& rates);
void add_key_routes(net::Router& router, const Access& access, auth::Keys& keys);
void add_submission_routes(net::Router& router, const Access& access, pipeline::Intake& intake,
                           pipeline::Commands& commands, const Directory& directory,
                           const Details& details, arena::Insights& insights);
void add_chat_routes(net::Router& router, const Access& access, const Settings& settings,
                     const Directory& directory, serving::Replier& replier, safety::Judge& judge);
void add_battle_routes(net::Router& router, const Access& access, const Settings& settings,
                       const Directory& directory, arena::Battles& battles);
void add_rating_routes(net::Router& router, const Access& access, const Records& records,
                       arena::Insights& insights, arena::Retirer& retirer);
void add_promotion_routes(net::Router& router, const Access& access, const Records& records,
                          pipeline::Commands& commands);
void add_vote_routes(net::Router& router, const Access& access, const Settings& settings,
                     const Vault& vault, store::Database& database, arena::Insights& insights,
                     arena::Retirer& retirer, arena::Eraser& eraser, experiments::Traffic& traffic);
void add_experiment_routes(net::Router& router, const Access& access, const Settings& settings,
                           const Directory& directory, experiments::Traffic& traffic);
void add_training_routes(net::Router& router, const Access& access, store::Database& database);
void add_competition_routes(net::Router& router, const Access& access, const Records& records,
                            store::Database& database, arena::Insights& insights);
void add_feedback_routes(net::Router& router, const Access& access, const Directory& directory,
                         store::Database& database, arena::Battles& battles,
                         experiments::Traffic& traffic);
void add_openai_routes(net::Router& router, const Access& access, const Settings& settings,
                       const Directory& directory, serving::Replier& replier,
                       arena::Battles& battles, experiments::Traffic& traffic);

// Calls `route` with the request, then the parts.
template <typename Route, typename... Parts>
net::Handler bound(Route route, Parts&... parts) {
  return [route, &parts...](const net::Request& request) { return route(request, parts...); };
}

Json openapi_document();

// A whole number in the query, 0 or more; 0 if it is absent.
std::int64_t query_count(const net::Request& request, const std::string& name);

// ?NAME=True, in any letter case.
bool query_flag(const net::Request& request, const std::string& name);

// The query's `start_date` and `end_date`; nothing if it has neither.
std::optional<Window> window_of(const net::Request& request);

// Parts of replies, which the pages show too.
Json key_json(const store::KeyRecord& key);

}  // namespace corral::api
