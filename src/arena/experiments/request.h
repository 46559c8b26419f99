// The bodies of requests about experiments, and every check of them that needs no I/O. Each
// function throws a kInvalid Error that names the fields at fault.
#pragma once

#include <string>
#include <vector>

#include "arena/experiments/experiment.h"

namespace corral::experiments {

// Its arms have no names yet, and one may be `champion`.
Plan parse_plan(const Json& body);

// The new shares, in the order of the experiment's arms.
std::vector<int> parse_shares(const Json& body, const Experiment& experiment);

struct Signal {
  std::string user;  // a pseudonym
  std::string name;
  double value = 1;
  std::int64_t time_ms = 0;
  std::string digest;     // the same for one that is sent again
  bool replaces = false;  // an earlier one with that digest, instead of repeating it
};

// All but its `user`.
Signal parse_signal(const Json& json, std::int64_t now_ms);

}  // namespace corral::experiments
