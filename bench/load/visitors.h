#pragma once

#include <string>

#include "base/json.h"
#include "base/net/async.h"

namespace corral::load {

struct Plan {
  int port = 0;  // on loopback
  std::string key;
  std::string path;
  Json conversation;  // if it is not null, each turn is a battle and its vote; else a GET of `path`
  Json chat;          // if it is not null, each turn posts it to /v1/chat/completions instead
  int turns_per_user = 1;  // of `chat`, before a new user comes
  int visitors = 1;
  double ramp_s = 0;   // over which they arrive
  double seconds = 0;  // after which none begins a turn
  double pause_s = 0;  // between a visitor's turns
};

// Each visitor has one connection. The report has `turns`, `refused`, `seconds`, and a turn's
// `median_s`, `p99_s` and `worst_s`.
net::Task<Json> visit(net::Executor executor, Plan plan);

}  // namespace corral::load
