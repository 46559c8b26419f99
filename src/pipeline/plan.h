// What should exist, as pure functions of the submissions.
#pragma once

#include <cstdint>
#include <set>
#include <span>
#include <string>

#include "domain/settings.h"
#include "domain/submission.h"

namespace corral::pipeline {

// Whether it has stages left to run.
bool is_in_pipeline(const Submission& submission);

// Whether a worker must be running for it.
bool needs_worker(const Submission& submission);

// Anything that is not named here is stopped or deleted.
struct Holdings {
  std::set<std::string> artifacts;
  std::set<std::string> work_in_progress;  // by artifact id
  std::set<std::string> workers;

  void add(const Submission& submission);
};

std::uint64_t worker_memory_budget_bytes(const Settings& settings);

// Throws a kInvalid Error unless the candidate's worker runs already, or fits beside those of
// `others`.
void check_memory(const Submission& candidate, std::span<const Submission> others,
                  std::uint64_t budget_bytes);

}  // namespace corral::pipeline
