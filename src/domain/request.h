// The body of a submission, and every check of it that needs no I/O.
#pragma once

#include <string>

#include "domain/submission.h"

namespace corral {

struct Secrets {
  std::string hub_token;
  std::string endpoint_key;
  bool may_use_operator_token = false;
};

struct SubmissionRequest {
  Spec spec;
  bool has_formatter = false;
  bool has_quantization = false;
  bool has_platform = false;  // or a quantization, which settles it as well
  RepoName source;            // empty on the remote platform
  RepoName tokenizer;         // may be given there, and for llama-server
  std::optional<chat::Formatter> reward_formatter;
  Secrets secrets;
};

// Throws a kInvalid Error that names every field at fault.
SubmissionRequest parse_submission_request(const Json& body, const GenerationLimits& limits);

// The fields of a record that a submission's body takes as they are. The reward model's are not
// among them.
Json submission_body_in(const Json& record);

// The body of a blend: `submissions`, and perhaps `model_name`.
Spec parse_blend_request(const Json& body);

}  // namespace corral
