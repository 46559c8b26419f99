#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "chat/formatter.h"
#include "domain/generation.h"
#include "domain/principal.h"
#include "domain/source.h"
#include "domain/status.h"

namespace corral {

enum class Platform { kNative, kRemote };

template <>
struct Names<Platform> {
  static constexpr std::array kAll{"native", "remote"};
};

// An OpenAI-compatible server.
struct Endpoint {
  std::string url;  // ends in /v1
  std::string model;
  std::string api = "chat";  // or "completions"
};

// What the developer asked for, with every default filled in. It never changes.
struct Spec {
  std::string model_repo;  // with no revision
  std::string model_name;  // may be empty
  Platform platform = Platform::kNative;
  std::string quantization;  // empty on the remote platform
  GenerationParams params;
  chat::Formatter formatter;
  Endpoint endpoint;  // on the remote platform
};

void to_json(Json& json, const Spec& spec);
void from_json(const Json& json, Spec& spec);

// What is known of the weights. All of it is empty on the remote platform.
struct ModelFacts {
  std::string architecture;
  std::optional<std::uint64_t> parameters;  // counted from the tensors, once they have been read
  int context_length = 0;
  std::uint64_t worker_memory_bytes = 0;
};

void to_json(Json& json, const ModelFacts& facts);
void from_json(const Json& json, ModelFacts& facts);

struct Submission {
  std::string id;
  std::string owner;
  bool is_internal = false;
  std::int64_t created_ms = 0;
  Spec spec;
  std::string sealed_secrets;

  Source source;  // the weights, or a remote submission's tokenizer
  ModelFacts model;
  std::string artifact_id;  // empty until the source's hashes are known

  Status status = Status::kPending;
  std::string status_reason;
  std::int64_t status_ms = 0;
  std::int64_t deployed_after_vote = 0;  // its battle budget and retirement test count later votes
  std::int64_t teardown_due_ms = 0;      // set when it is retired for good; else 0
  bool protect_when_deployed = false;
  Stage stage = Stage::kFetch;
  // Rises whenever the work in progress is superseded. A stage writes only under its own epoch.
  std::int64_t epoch = 0;

  [[nodiscard]] bool is_native() const { return spec.platform == Platform::kNative; }
  // Whether it has stages left to run.
  [[nodiscard]] bool is_in_pipeline() const {
    return status == Status::kPending && stage <= Stage::kStressCheck;
  }
  [[nodiscard]] bool needs_worker() const {
    return is_native() && (is_serving(status) || (is_in_pipeline() && stage >= Stage::kDeploy));
  }
  [[nodiscard]] std::string display_name() const {
    return spec.model_name.empty() ? id : spec.model_name;
  }
  [[nodiscard]] bool is_managed_by(const Principal& principal) const {
    return principal.is_admin() || (principal.role == Role::kDeveloper && principal.name == owner);
  }
};

struct LogEntry {
  std::int64_t time_ms = 0;
  std::string level;  // INFO, WARNING or ERROR
  std::string entry;
};

}  // namespace corral
