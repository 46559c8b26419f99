// Starting, stopping and deleting replays, and who may.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "domain/replay.h"
#include "domain/submission.h"
#include "store/database.h"

namespace corral::replay {

// Exactly one of the last four gives the conversations.
struct Request {
  std::vector<std::string> submissions;  // none for a judge check
  std::string judge;
  std::string rubric;
  std::vector<ReplayInput> inputs;
  std::vector<std::string> input_ids;
  int sample = 0;
  std::string same_as;  // an earlier replay
};

// Throws a kInvalid Error that names every field at fault.
Request parse_request(const Principal& caller, const Json& body, bool is_judge_check);

// Throws kNotFound, also for one that the reader may not see.
Replay readable_replay(store::Sql& sql, const std::string& id, const Principal& reader);

struct Replays {
  store::Database& database;
  std::function<void()> on_change;

  // `models` and `judge` are those that the request names. A developer may name only their own,
  // and only an admin may sample the arena. If the same replay is running, that is the result. A
  // dry run refuses what a real one would, and its result has no id.
  [[nodiscard]] net::Task<Replay> start(Principal caller, Request request,
                                        std::vector<Submission> models, Submission judge,
                                        bool is_dry_run) const;
  [[nodiscard]] net::Task<> stop(Principal caller, std::string id) const;
  [[nodiscard]] net::Task<> remove(Principal caller, std::string id) const;
};

}  // namespace corral::replay
