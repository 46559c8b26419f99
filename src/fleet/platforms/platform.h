// A platform is a program that serves weights behind OpenAI's /v1/completions and a /health route,
// and takes --host and --port. Each has one file here, and one line in registry.cpp.
#pragma once

#include <functional>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/files.h"
#include "domain/weights.h"
#include "fleet/artifacts/origin.h"
#include "fleet/platforms/host.h"
#include "inference/tokenizer/tokenizer.h"

namespace corral::platforms {

// What a worker is told to call its model.
inline constexpr const char* kServedName = "model";
inline constexpr const char* kClusterGpu = "nvidia.com/gpu";

struct ModelRequest {
  RepoName name;
  std::string quantization;  // empty for the tokenizer alone
  std::string platform{kNative};
  RepoName tokenizer;           // if it is not beside the weights
  bool may_share_base = false;  // if not, an adapter is always merged
};

struct Launch {
  std::vector<std::string> arguments;  // after the program's name
  std::string key_variable;            // takes the worker's key
  std::map<std::string, std::string> environment;
};

// Those of a request that the model has as tokens of their own.
struct SpecialTokens {
  std::map<std::string, int> stops;  // stopping words, with their ids
  std::vector<std::string> shown;    // to be kept in the text, since they mark thoughts
  std::vector<int> ends;             // the ids that end a text
};

// Sends a worker a path and a body, which is null for a GET, and returns its answer.
using AskWorker = std::function<net::Task<Json>(std::string path, Json body)>;

struct Traits {
  std::string name;                        // in submissions and settings, and of its program
  std::string label;                       // in the form's list of where a model runs
  std::vector<std::string> quantizations;  // empty if only the repo can refuse one
  std::string default_quantization;
  // It is `corral worker`: it prints its own address, keeps to its estimate of memory, exits with 2
  // if it refuses a model, and has no settings for a program or an image.
  bool is_built_in = false;
  bool is_default_on_gpus = false;  // where the native engine cannot use them
  bool takes_tokenizer_repo = false;
  bool has_child_processes = false;
  bool chooses_its_gpus = false;                      // so that Corral cannot say which it uses
  int max_choices = std::numeric_limits<int>::max();  // in one request
  double max_temperature = std::numeric_limits<double>::max();
  // Corral decides these, so the operator's environment may not: each with what to do instead.
  std::map<std::string, std::string> reserved_variables;
  std::string pod_command;  // empty for the image's own
  std::string why_no_parameter_count = "the weights have not been read";
};

// Has no state. Each default suits a server that, like vLLM, loads a repo as it is published.
class Platform {
 public:
  explicit Platform(Traits its_traits) : traits(std::move(its_traits)) {}
  virtual ~Platform() = default;

  // Finds the files that it needs, without moving the weights.
  virtual net::Task<artifacts::Inspection> inspect(artifacts::Hub& hub,
                                                   ModelRequest request) const {
    return artifacts::inspect(hub, request.name, artifacts::Wanted::kModel);
  }
  // Fills in `weights.model`, and returns the artifact's size. Throws if it cannot run the model.
  virtual std::uint64_t estimate(const artifacts::Inspection& found, const Host& host,
                                 Weights& weights) const = 0;
  // What an adapter adds to its base's worker, or nothing if it cannot run beside the base. `base`
  // has been estimated, and the adapter holds only LoRA's factors.
  [[nodiscard]] virtual std::optional<std::uint64_t> adapter_bytes(
      const artifacts::Inspection& /*found*/, const Weights& /*base*/,
      std::uint64_t /*parameters*/) const {
    return std::nullopt;
  }
  // Reads the operator's arguments. Throws if they leave it unknown what a worker takes.
  [[nodiscard]] virtual WorkerShape shape(const PlatformSettings& /*set*/,
                                          const Host& /*host*/) const {
    return {};
  }
  // A sentence for each way in which it will not do what the developer may expect.
  [[nodiscard]] virtual std::vector<std::string> warnings(const Weights& /*weights*/,
                                                          const GenerationParams& /*params*/,
                                                          const Host& /*host*/) const {
    return {};
  }

  // What a job makes of the source: a quantization of the native engine's, or kAsPublished.
  [[nodiscard]] virtual std::string recipe(const std::string& /*quantization*/) const {
    return std::string(artifacts::kAsPublished);
  }
  // Sets apart workers that load one artifact in different ways; empty for the usual way.
  [[nodiscard]] virtual std::string variant(const Weights& /*weights*/) const { return ""; }
  [[nodiscard]] virtual Launch launch(const Weights& weights, const fs::path& folder,
                                      const Host& host) const = 0;
  // Checks a worker that has just started, and returns the facts with whatever it adds.
  [[nodiscard]] virtual net::Task<ModelFacts> verify(AskWorker /*ask*/, ModelFacts facts,
                                                     tokenizer::Tokenizer /*tokenizer*/) const {
    co_return facts;
  }

  // Adds to a request what gives each parameter vLLM's meaning, so that no default of the server's
  // applies.
  virtual void complete_request(Json& body, const GenerationParams& params,
                                const SpecialTokens& special) const {
    Json& ids = body["stop_token_ids"] = Json::array();
    for (const auto& stop : special.stops) ids.push_back(stop.second);
    body["repetition_penalty"] = params.repetition_penalty;
    body["skip_special_tokens"] = special.shown.empty();
    body["logprobs"] = 0;
  }

  const Traits traits;
};

const std::vector<const Platform*>& all_platforms();
// Their names, and "remote".
std::vector<std::string> platform_choices();
// Null if there is none of that name.
const Platform* find_platform(std::string_view name);
const Platform& platform_of(const Weights& weights);

// Corral's defaults, with those of each platform's program, arguments and image.
Settings default_settings();

// Throws a kInvalid Error if a platform's environment variables cannot be given to it.
void check_settings(const Settings& settings);
// Whether the temperature is so low that the likeliest token is always taken.
bool is_greedy(const GenerationParams& params);
// Throws a kInvalid Error if the platform would refuse a request with these.
void check_params(const Platform& platform, const GenerationParams& params);

// What a job makes of the source; empty for a tokenizer.
std::string recipe_of(const Weights& weights);
// Sets the artifact's id, and that of an adapter's base, once the source's hashes are known.
void name_artifacts(Weights& weights);
// The same for all who use one artifact on one platform and device. An adapter has one of its own,
// though its base's process serves it.
std::string worker_id(const Weights& weights);

// Those that the settings give the workers of these weights' platform.
std::map<std::string, std::string> operators_variables(const Weights& weights,
                                                       const Settings& settings);

// The platform's own command line, then the operator's arguments, then the address. The
// operator's environment variables replace the platform's.
Launch launch_of(const Weights& weights, const Settings& settings, const Host& host,
                 const fs::path& folder, const std::string& address, int port);

}  // namespace corral::platforms
