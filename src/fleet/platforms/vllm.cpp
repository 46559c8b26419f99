// vLLM, as of version 0.36. tests/vllm checks what is here against its own code.
#include <algorithm>
#include <bit>

#include "base/text.h"
#include "fleet/platforms/platform.h"
#include "fleet/platforms/vllm_arguments.h"

namespace corral::platforms {
namespace {

// A multimodal model keeps its language model's fields one level down.
const Json& language_field(const Json& config, const char* name) {
  const Json& inner = member(member(config, "text_config"), name);
  return inner.is_null() ? member(config, name) : inner;
}

std::optional<int> count_in(const Json& config, const char* name) {
  const Json& value = language_field(config, name);
  return value.is_number_unsigned() && value < (1 << 30) ? std::optional<int>(value.get<int>())
                                                         : std::nullopt;
}

// vLLM refuses to start with more than the least of these.
std::optional<int> context_in(const Json& config) {
  std::optional<int> least;
  for (const char* name :
       {"max_position_embeddings", "n_positions", "max_seq_len", "seq_length", "model_max_length",
        "max_sequence_length", "max_seq_length", "seq_len"}) {
    if (const auto length = count_in(config, name))
      least = std::min(*length, least.value_or(*length));
  }
  return least;
}

// vLLM serves a quantized repo as it is, and refuses to be told any other method. So fp8 of a repo
// in FP8 is none.
std::string quantization_for(const artifacts::Inspection& found, const std::string& asked) {
  const Json& config = language_field(found.config, "quantization_config");
  const bool is_quantized = config.is_object() || found.config.contains("compression_config") ||
                            std::ranges::count(found.source.parts().back()->files,
                                               "hf_quant_config.json", &SourceFile::name) > 0;
  if (!is_quantized || asked == "none" || member(config, "quant_method") == "fp8")
    return is_quantized ? "none" : asked;
  throw invalid(
      "The repo is quantized already, so vLLM cannot make fp8 of it. With quantization none, it "
      "runs as it is published.");
}

// Without a limit, vLLM on a CPU takes nearly all of the machine's memory for its cache.
std::uint64_t cpu_cache_gib(const Host& host) {
  constexpr std::uint64_t kDefaultGib = 8;
  return host.cache_mb > 0 ? (host.cache_mb + 1023) / 1024 : kDefaultGib;
}

// Adapters of the usual ranks all share one worker.
unsigned rank_of_slots(const Weights& weights) {
  return std::max(64U, std::bit_ceil(static_cast<unsigned>(weights.model.adapter_rank)));
}

class Vllm final : public Platform {
 public:
  Vllm()
      : Platform({.name = "vllm",
                  .label = "On vLLM",
                  .quantizations = {"none", "fp8"},
                  .default_quantization = "none",
                  .is_default_on_gpus = true,
                  .has_child_processes = true,
                  .max_temperature = 2,
                  .reserved_variables =
                      {{"VLLM_API_KEY", "Corral makes each worker's key"},
                       {"VLLM_MAX_STOP_STRINGS", "Corral sets it to the most that it sends"},
                       {"VLLM_CPU_KVCACHE_SPACE", "use workers.cache_mb"},
                       {"CUDA_VISIBLE_DEVICES",
                        "Corral gives each worker its GPUs, so set it for the server"}},
                  .pod_command = "vllm",  // its image's own has changed between versions
                  .why_no_parameter_count = "vLLM does not tell"}) {}

  // It also runs models that take images, and quantized ones.
  net::Task<artifacts::Inspection> inspect(artifacts::Hub& hub,
                                           ModelRequest request) const override {
    return artifacts::inspect(
        hub, request.name, artifacts::Wanted::kModel,
        {"preprocessor_config.json", "processor_config.json", "video_preprocessor_config.json",
         "chat_template.json", "hf_quant_config.json", "quantize_config.json"});
  }

  // What its Python processes take is a guess. What it takes of GPUs is in `shape`.
  std::uint64_t estimate(const artifacts::Inspection& found, const Host& host,
                         Weights& weights) const override {
    constexpr std::uint64_t kOverheadBytes = 4'000'000'000;
    ModelFacts& facts = weights.model;
    const Json& classes = member(found.config, "architectures");
    const Json name = classes.is_array() && !classes.empty() ? classes[0] : Json();
    if (name.is_string()) facts.architecture = printable(utf8_prefix(name.get<std::string>(), 100));
    if (facts.architecture.ends_with("Classification"))
      throw invalid("Classifiers run only on the native platform.");
    if (facts.architecture.empty()) throw invalid("config.json names no architecture.");
    weights.quantization = quantization_for(found, weights.quantization);
    facts.vocabulary_size = count_in(found.config, "vocab_size").value_or(0);
    facts.context_length = context_in(found.config).value_or(host.max_context_tokens);
    if (host.pod_gpus > 0) facts.gpus[kClusterGpu] = host.pod_gpus;
    if (!host.gpus.empty()) facts.gpus[host.gpus.front().name] = host.shape_of(traits.name).gpus;
    const std::uint64_t model_bytes = weights.source.parts().back()->bytes();
    facts.worker_memory_bytes = kOverheadBytes;
    if (!host.has_gpus()) facts.worker_memory_bytes += model_bytes + (cpu_cache_gib(host) << 30);
    return model_bytes;
  }

  // It keeps every adapter in the machine's memory, and copies those in use to slots on its GPUs.
  [[nodiscard]] std::optional<std::uint64_t> adapter_bytes(
      const artifacts::Inspection& /*found*/, const Weights& /*base*/,
      std::uint64_t parameters) const override {
    return 2 * parameters;
  }

  // It fills whatever share of a GPU it is given, and by default the whole.
  [[nodiscard]] WorkerShape shape(const PlatformSettings& set, const Host& host) const override {
    const VllmArguments given = read_vllm_arguments(set.arguments);
    WorkerShape shape{.context_tokens = given.context_tokens.value_or(host.max_context_tokens)};
    if (host.gpus.empty()) return shape;
    if (given.gpus > host.gpu_count()) {
      throw invalid(concat("platforms.vllm_arguments asks for ", given.gpus,
                           " GPUs for each worker, and there ",
                           host.gpu_count() == 1 ? "is " : "are ", host.gpu_count(), "."));
    }
    shape.gpus = given.gpus;
    // The reward model and the judge would otherwise have no GPU left.
    if (host.native_uses_cuda && given.gpus == host.gpu_count()) {
      constexpr double kScoringModelsBytes = 16e9;
      shape.gpu_share =
          std::max(0.5, 1 - kScoringModelsBytes / static_cast<double>(host.gpu_bytes()));
    }
    shape.gpu_share = given.gpu_share.value_or(shape.gpu_share);
    return shape;
  }

  [[nodiscard]] std::vector<std::string> warnings(const Weights& /*weights*/,
                                                  const GenerationParams& params,
                                                  const Host& /*host*/) const override {
    if (is_greedy(params) || params.temperature >= 0.01) return {};
    return {concat("vLLM samples at a temperature of 0.01, its lowest, in place of ",
                   params.temperature, ". A temperature of 0 takes the likeliest token.")};
  }

  // It quantizes as it loads, and sizes its slots for adapters as it starts.
  [[nodiscard]] std::string variant(const Weights& weights) const override {
    std::vector<std::string> words;
    if (weights.quantization == "fp8") words.emplace_back("fp8");
    if (weights.model.adapter_rank > 0) words.push_back(concat("lora", rank_of_slots(weights)));
    return join(words, "-");
  }

  [[nodiscard]] Launch launch(const Weights& weights, const fs::path& folder,
                              const Host& host) const override {
    const int context = std::min(host.max_context_tokens, weights.model.context_length);
    std::vector<std::string> words{"serve", folder, "--served-model-name", kServedName};
    // Without the last flag, it takes unsent parameters from the repo's generation_config.json.
    words.insert(words.end(), {"--max-model-len", concat(context), "--load-format", "safetensors",
                               "--generation-config", "vllm"});
    if (weights.quantization == "fp8")
      words.insert(words.end(), {"--quantization", "fp8_per_tensor"});
    if (host.pod_gpus > 1)
      words.insert(words.end(), {"--tensor-parallel-size", concat(host.pod_gpus)});
    if (const double share = host.shape_of(traits.name).gpu_share; share < 1)
      words.insert(words.end(), {"--gpu-memory-utilization", concat(share)});
    // The marker that ends a turn may be one more stopping word.
    Launch launch{words,
                  "VLLM_API_KEY",
                  {{"HF_HUB_OFFLINE", "1"},
                   {"VLLM_NO_USAGE_STATS", "1"},
                   // Its processes would otherwise listen to each other on the network.
                   {"VLLM_HOST_IP", "127.0.0.1"},
                   {"VLLM_MAX_STOP_STRINGS", concat(kMaxStoppingWords + 1)}}};
    if (weights.model.adapter_rank > 0) {
      launch.arguments.insert(launch.arguments.end(),
                              {"--enable-lora", "--max-lora-rank", concat(rank_of_slots(weights)),
                               "--max-loras", "8", "--max-cpu-loras", "256"});
      launch.environment["VLLM_ALLOW_RUNTIME_LORA_UPDATING"] = "1";
    }
    if (!host.has_gpus())
      launch.environment["VLLM_CPU_KVCACHE_SPACE"] = concat(cpu_cache_gib(host));
    return launch;
  }

  void complete_request(Json& body, const GenerationParams& params,
                        const SpecialTokens& special) const override {
    Platform::complete_request(body, params, special);
    // A thought's tag may be several special tokens in a row.
    if (!special.shown.empty()) body["spaces_between_special_tokens"] = false;
    // It raises any temperature above 0 to 0.01.
    if (is_greedy(params)) body["temperature"] = 0;
    // It reads fewer of the repo's files for these than Corral does.
    if (body.at("ignore_eos") == false) {
      constexpr std::size_t kMostStopIds = 128;
      Json& ids = body["stop_token_ids"];
      for (const int id : special.ends) {
        if (ids.size() < kMostStopIds) ids.push_back(id);
      }
    }
    // It takes -1 for no seed, and adds each choice's number to the seed, which must not overflow.
    constexpr std::int64_t kSeedMask = (std::int64_t{1} << 62) - 1;
    if (body.contains("seed")) body["seed"] = body["seed"].get<std::int64_t>() & kSeedMask;
  }
};

}  // namespace

const Platform& vllm_platform() {
  static const Vllm platform;
  return platform;
}

}  // namespace corral::platforms
