#include "inference/checkpoint/inspect.h"

#include "base/error.h"
#include "base/fields.h"
#include "base/text.h"
#include "inference/checkpoint/cache_size.h"
#include "inference/checkpoint/config.h"
#include "inference/engine/cuda/footprint.h"

namespace corral::checkpoint {
namespace {

// Generous for the largest tokenizer.json in use, with the configs and the header.
constexpr std::uint64_t kCompanionBytes = 20'000'000;
// The program, the tokenizer, and a step's activations and logits.
constexpr std::uint64_t kWorkerOverheadBytes = 150'000'000;
// The same on a GPU, with CUDA's context: 1 GB at Mistral-Nemo's width, and more with a larger MLP
// or vocabulary. A worker also needs 1 GiB left free.
constexpr std::uint64_t kGpuWorkerOverheadBytes = 3'000'000'000;

std::uint64_t table_bytes(const engine::TensorTable& table, Quantization quantization,
                          std::uint64_t float_bytes) {
  std::uint64_t bytes = 0;
  for (const engine::TensorSpec& tensor : table) {
    const std::uint64_t scale_bytes = tensor.size() / engine::kInt8Group * sizeof(engine::Bfloat16);
    bytes += quantization == Quantization::kInt8 && tensor.quantizable
                 ? tensor.size() + scale_bytes
                 : tensor.size() * float_bytes;
  }
  return bytes;
}

}  // namespace

Quantization parse_quantization(std::string_view name, Device device) {
  if (name == "none") return Quantization::kNone;
  if (name == "int8") return Quantization::kInt8;
  if (name == "fp8" && device == Device::kCuda) return Quantization::kFp8;
  if (name == "fp8") {
    throw invalid("Quantization fp8 needs a GPU, and this is for the CPU; use int8.");
  }
  throw invalid(concat("There is no quantization '", excerpt(name), "'; use none or int8",
                       device == Device::kCuda ? ", or fp8." : "."));
}

std::string_view to_string(Quantization quantization) {
  if (quantization == Quantization::kFp8) return "fp8";
  return quantization == Quantization::kInt8 ? "int8" : "none";
}

ModelSummary summarize(const Json& config, std::uint64_t weight_bytes) {
  const ModelConfig model = parse_config(config);
  ModelSummary summary = model.summary();
  // Files of this size may hold 16-bit weights, and then their tensors decide.
  if (weight_bytes < 2 * summary.parameters) model.quantization.refuse_unreadable();
  return summary;
}

Footprint estimate_footprint(const Json& config, Quantization quantization,
                             std::optional<std::uint64_t> cache_limit_bytes, Device device) {
  const engine::Architecture architecture = parse_config(config).architecture;
  const engine::TensorTable table = engine::tensor_table(architecture);
  const Json text = text_model_config(config);
  Fields fields(text, "config.json");
  const std::string dtype = fields.text("dtype", fields.text("torch_dtype", "float32"));
  // Unquantized, weights keep their type on disk; quantized ones become float32.
  const bool stays_narrow = dtype.ends_with("float16") && quantization_settings(text).is_null();
  const std::uint64_t artifact_bytes =
      table_bytes(table, quantization, stays_narrow ? 2 : 4) + kCompanionBytes;
  if (device == Device::kCuda) {
    namespace cuda = engine::cuda;
    cuda::require_runnable(architecture);
    const std::uint64_t cache_bytes =
        cache_limit_bytes.value_or(cuda::default_cache_bytes(architecture));
    return {artifact_bytes,
            cuda::weight_bytes(architecture, quantization) + cache_bytes + kGpuWorkerOverheadBytes,
            cache_bytes / cuda::cache_bytes_per_token(architecture)};
  }
  const bool int8 = quantization == Quantization::kInt8;
  const std::uint64_t cache_bytes =
      cache_limit_bytes.value_or(default_cache_bytes(architecture, int8));
  return {artifact_bytes,
          table_bytes(table, quantization, sizeof(float)) + cache_bytes + kWorkerOverheadBytes,
          cache_bytes / engine::cpu::cache_bytes_per_token(architecture, int8)};
}

}  // namespace corral::checkpoint
