#pragma once

#include "api/rates.h"
#include "arena/battles.h"
#include "arena/eraser.h"
#include "arena/insights.h"
#include "arena/leaderboard.h"
#include "arena/retirer.h"
#include "auth/keys.h"
#include "pipeline/context.h"
#include "pipeline/reconciler.h"

namespace corral::api {

// What the routes and the pages work with. All of it outlives them.
struct Services : pipeline::Context {
  auth::Keys& keys;
  pipeline::Reconciler& reconciler;
  arena::Leaderboard& leaderboard;
  arena::Insights& insights;
  arena::Battles& battles;
  arena::Retirer& retirer;
  arena::Eraser& eraser;
  Rates& rates;
};

}  // namespace corral::api
