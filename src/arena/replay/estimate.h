// The work that a replay still owes, and the most that it can cost.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "arena/replay/round.h"
#include "domain/submission.h"

namespace corral::replay {

class Estimator {
 public:
  // Each must outlive it.
  Estimator(const std::vector<Submission>& models, const Submission& judge,
            const std::string& rubric)
      : models_(models), judge_(judge), rubric_(rubric) {}

  void add(const Round& round);

  // Whether any request goes to that submission.
  [[nodiscard]] bool asks(const std::string& id) const { return asked_.contains(id); }
  [[nodiscard]] Json json() const;

 private:
  void add_match(const Round& round, const Match& match, std::int64_t conversation_tokens);
  void bill(const Submission& speaker, std::int64_t requests, std::int64_t input_tokens,
            std::int64_t output_tokens);

  const std::vector<Submission>& models_;
  const Submission& judge_;
  const std::string& rubric_;
  std::int64_t conversations_ = 0;
  std::int64_t reply_requests_ = 0;
  std::int64_t judge_requests_ = 0;
  std::int64_t reused_replies_ = 0;
  std::int64_t reused_pairs_ = 0;
  double max_cost_ = 0;
  std::set<std::string> asked_;
  std::set<std::string> unpriced_;  // endpoints
};

}  // namespace corral::replay
