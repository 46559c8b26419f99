#pragma once

#include <string>

#include "fleet/pipeline/request.h"
#include "fleet/pipeline/resolver.h"

namespace corral::pipeline {

// Checks everything that can be checked before weights move, then stores the submission as pending.
struct Intake {
  const Settings& settings;
  const Host& host;
  store::Database& database;
  const Vault& vault;
  Resolver& resolver;
  std::function<void()> on_accepted;  // called after one has been stored

  struct Options {
    bool is_dry_run;
    bool reuses_twin;  // see find_twin
  };

  // Each returns the id. A refusal stores nothing, and nor does a dry run, whose id is empty.
  net::Task<std::string> submit(Principal submitter, Json body, Options options = {});
  net::Task<std::string> submit_blend(Principal submitter, Json body);

 private:
  // What the log will say once the submission is stored.
  using Notes = std::vector<LogEntry>;

  net::Task<Resolved> resolve(Requester requester, const SubmissionRequest& request);
  net::Task<> add_reward(Requester requester, const SubmissionRequest& request,
                         Submission& submission, Notes& notes);
};

}  // namespace corral::pipeline
