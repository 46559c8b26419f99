#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "base/error.h"
#include "domain/endpoint.h"
#include "domain/evaluation.h"
#include "domain/generation.h"
#include "domain/price.h"
#include "domain/principal.h"
#include "domain/status.h"
#include "domain/weights.h"

namespace corral {

// The values of `platform` for which Corral runs no weights.
inline constexpr std::string_view kRemote = "remote";
inline constexpr std::string_view kBlend = "blend";
inline constexpr std::string_view kImported = "imported";

// The two values of `reward_repo` that name no model.
inline constexpr std::string_view kDefaultReward = "default";
inline constexpr std::string_view kNoReward = "none";

// What the developer asked for, with every default filled in. It does not change once it
// has votes.
struct Spec {
  std::string model_repo;  // with no revision
  std::string model_name;  // may be empty
  GenerationParams params;
  chat::Format formatter;
  std::string reward_repo{kDefaultReward};
  bool best_of_needs_reward = false;  // `best_of` falls to 1 if it is left with no reward model
  bool is_staged = false;             // it meets no voter until it is released
  std::optional<Price> price;
};

struct Submission;

struct Remote {
  Endpoint endpoint;
  std::optional<Weights> tokenizer;
};

struct Blend {
  std::vector<Submission> members;  // one that is there twice answers twice as often
};

// A name from another arena's votes. It is torn down from the start, and stays so.
struct Imported {};

struct Submission {
  std::string id;
  std::string owner;
  bool is_internal = false;
  std::int64_t created_ms = 0;
  Spec spec;
  std::string sealed_secrets;
  std::variant<Weights, Remote, Blend, Imported> model;
  std::optional<ScoringModel> reward;
  std::string why_no_reward;
  Lifecycle lifecycle;
  Evaluation evaluation;
  std::int64_t thumbs_up = 0;
  std::int64_t thumbs_down = 0;
  std::int64_t failures = 0;       // battles that it did not answer
  std::int64_t failed_voters = 0;  // people who met one of those
  std::int64_t answered = 0;       // battles that were opened with a key; it lags by a few

  // Each is null, or empty, for the other kinds of model.
  [[nodiscard]] const Weights* weights() const { return std::get_if<Weights>(&model); }
  [[nodiscard]] const Remote* remote() const { return std::get_if<Remote>(&model); }
  [[nodiscard]] std::span<const Submission> members() const;

  // Its weights, or an endpoint's tokenizer; null if it has no files of its own.
  [[nodiscard]] const Weights* files() const;
  [[nodiscard]] Weights* files();
  // Everything that its replies need: its own files and its reward model's, or its members'.
  [[nodiscard]] std::vector<Weights> all_weights() const;

  // `reason` is for the record.
  void go_without_reward(std::string reason);

  // For anything that its replies need, an adapter's base included.
  [[nodiscard]] bool uses_private_repo() const;
  [[nodiscard]] std::string platform() const;
  [[nodiscard]] bool is_blend() const { return std::holds_alternative<Blend>(model); }
  [[nodiscard]] bool is_imported() const { return std::holds_alternative<Imported>(model); }
  [[nodiscard]] bool is_classifier() const { return weights() && !weights()->model.labels.empty(); }
  [[nodiscard]] bool is_serving() const { return corral::is_serving(lifecycle.status); }
  // Whether it serves, or will with no further command.
  [[nodiscard]] bool is_available() const {
    return is_serving() || lifecycle.status == Status::kPending ||
           lifecycle.retired_for == RetirementCause::kRoomNeeded;
  }
  [[nodiscard]] bool has_private_name() const { return weights() && weights()->source.is_private; }
  [[nodiscard]] bool is_managed_by(const Principal& principal) const {
    return principal.is_admin() || (principal.role == Role::kDeveloper && principal.name == owner);
  }
  [[nodiscard]] std::string display_name() const {
    return spec.model_name.empty() ? id : spec.model_name;
  }
};

inline Error no_such_submission(const std::string& id) {
  return not_found("There is no submission " + id + ".");
}

// Returns the submission. But an id spells out its repo, so to a developer another's private model
// is as unknown as one that does not exist.
Submission known_to(const Principal& principal, Submission submission);

// Throws kConflict for an imported model, which has only its votes.
void refuse_if_imported(const Submission& submission);
// Throws kConflict unless it is deployed, released and no classifier.
void check_can_answer_users(const Submission& submission);

// The fields of a record that a submission's body takes as they are. The reward model's are not
// among them.
Json submission_body_in(const Json& record);

// Those who hold workers' memory, or wait for it.
struct Occupants {
  std::vector<Submission> active;
  std::vector<Weights> pinned;  // the operator's own models, which are never unloaded
};

}  // namespace corral
