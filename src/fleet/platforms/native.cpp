// Corral's own engine, on a CPU or on one GPU.
#include <algorithm>

#include "base/text.h"
#include "fleet/platforms/platform.h"
#include "inference/checkpoint/family.h"
#include "inference/checkpoint/inspect.h"
#include "inference/checkpoint/served_adapter.h"

namespace corral::platforms {
namespace {

std::vector<std::string> label_names(const Json& config, int count) {
  constexpr std::size_t kMaxLabelBytes = 60;
  std::vector<std::string> names;
  for (int i = 0; i < count; ++i) {
    const Json& name = member(member(config, "id2label"), std::to_string(i));
    names.push_back(name.is_string()
                        ? printable(utf8_prefix(name.get<std::string>(), kMaxLabelBytes))
                        : concat("LABEL_", i));
  }
  return names;
}

std::string native_gpu_name(const Host& host, const std::string& quantization) {
  if (host.is_cluster) return kClusterGpu;
  const Gpu& largest = host.gpus.front();
  if (quantization == "fp8" && !largest.has_fp8) {
    throw invalid("The " + largest.name + " here has no FP8; use quantization int8.");
  }
  return largest.name;
}

class Native final : public Platform {
 public:
  Native()
      : Platform({.name = std::string(kNative),
                  .label = "On Corral's engine",
                  .quantizations = {"none", "int8", "fp8"},
                  .default_quantization = "int8",
                  .is_built_in = true}) {}

  std::uint64_t estimate(const artifacts::Inspection& found, const Host& host,
                         Weights& weights) const override {
    const checkpoint::ModelSummary summary =
        checkpoint::summarize(found.config, found.weight_bytes);
    const auto device =
        host.native_uses_cuda ? checkpoint::Device::kCuda : checkpoint::Device::kCpu;
    const checkpoint::Footprint footprint = checkpoint::estimate_footprint(
        found.config, checkpoint::parse_quantization(weights.quantization, device),
        host.cache_mb > 0 ? std::optional(host.cache_mb << 20) : std::nullopt, device);
    // A chat that is too long for the cache is then cut like any other, and not refused. The prompt
    // and the reply each end inside a page.
    constexpr std::int64_t kUnusedTokens = 128;
    const auto context = std::clamp<std::int64_t>(
        static_cast<std::int64_t>(footprint.cache_tokens) - kUnusedTokens,
        std::min<std::int64_t>(kUnusedTokens, summary.context_length), summary.context_length);
    weights.model = {
        .architecture = summary.architecture,
        .context_length = static_cast<int>(context),
        .worker_memory_bytes = footprint.worker_memory_bytes,
        .labels = label_names(checkpoint::text_model_config(found.config), summary.labels)};
    if (host.native_uses_cuda) weights.model.gpus[native_gpu_name(host, weights.quantization)] = 1;
    return footprint.artifact_bytes;
  }

  [[nodiscard]] std::optional<std::uint64_t> adapter_bytes(
      const artifacts::Inspection& found, const Weights& base,
      std::uint64_t parameters) const override {
    if (!checkpoint::engine_serves_adapter(found.config, found.adapter_header)) return std::nullopt;
    return parameters * (base.quantization == "none" && base.model.gpus.empty() ? 4 : 2);
  }

  [[nodiscard]] std::vector<std::string> warnings(const Weights& weights,
                                                  const GenerationParams& /*params*/,
                                                  const Host& host) const override {
    constexpr std::uint64_t kLargeModelBytes = 6'000'000'000;
    const bool is_large = weights.source.parts().back()->bytes() > kLargeModelBytes;
    if (!weights.model.gpus.empty() || !(is_large || host.has_gpus())) return {};
    return {concat("It will run on the CPU", is_large ? ", where a model of this size is slow" : "",
                   ". The platforms vllm and llama-server can use a GPU.")};
  }

  // A worker makes FP8 itself, as it loads.
  [[nodiscard]] std::string recipe(const std::string& quantization) const override {
    return quantization == "fp8" ? "none" : quantization;
  }

  [[nodiscard]] std::string variant(const Weights& weights) const override {
    return weights.model.gpus.empty() ? "cpu" : "cuda-" + weights.quantization;
  }

  [[nodiscard]] Launch launch(const Weights& weights, const fs::path& folder,
                              const Host& host) const override {
    const bool is_on_gpu = !weights.model.gpus.empty();
    std::vector<std::string> words{"worker",
                                   "--model",
                                   folder,
                                   "--threads",
                                   concat(host.threads),
                                   "--device",
                                   is_on_gpu ? "cuda" : "cpu"};
    if (is_on_gpu) words.insert(words.end(), {"--quantization", weights.quantization});
    if (!host.is_cluster) {
      words.insert(words.end(),
                   {"--adapters", folder.parent_path(), "--served-model-name", kServedName});
    }
    if (host.cache_mb > 0) words.push_back(concat("--cache-mb=", host.cache_mb));
    return {words, "CORRAL_WORKER_KEY"};
  }
};

}  // namespace

const Platform& native_platform() {
  static const Native platform;
  return platform;
}

}  // namespace corral::platforms
