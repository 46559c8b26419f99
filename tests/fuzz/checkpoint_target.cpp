// The input: config.json; the weights' header; the bytes that repeat as their data; and, if there
// is an adapter, its config and its header.
#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "fuzz/target.h"
#include "inference/checkpoint/checkpoint.h"
#include "inference/checkpoint/repo_files.h"

namespace corral::fuzz {
namespace {

using checkpoint::Dtype;

constexpr std::size_t kDataBytes = 4096;

// A header that does not start as JSON does is the whole file, so that its length can lie.
std::string safetensors_file(const std::string& header, const std::string& pattern) {
  if (!header.starts_with('{')) return header;
  const std::uint64_t length = header.size();
  std::string data = pattern + '\0';
  while (data.size() < kDataBytes) data += data;
  data.resize(kDataBytes);
  return std::string(reinterpret_cast<const char*>(&length), sizeof length) + header + data;
}

void check_stored_tensors(const fs::path& path) {
  checkpoint::StoredTensors tensors;
  checkpoint::open_safetensors(path, tensors);
  const std::uint64_t file_bytes = fs::file_size(path);
  std::uint64_t total_bytes = 0;
  for (const auto& [name, tensor] : tensors) {
    if (!tensor.dtype) continue;
    const std::uint64_t bytes = checkpoint::element_count(tensor.shape) * byte_width(*tensor.dtype);
    require(bytes <= file_bytes && tensor.offset <= file_bytes - bytes, "a tensor is in its file");
    total_bytes += bytes;
  }
  require(total_bytes <= file_bytes, "the tensors are no larger than their file");
}

void check_weights(const checkpoint::Checkpoint& model, const engine::TensorSpec& tensor) {
  std::vector<float> values(tensor.size());
  model.read_floats(tensor, 0, values);
  require(checkpoint::all_finite(values), "every weight is finite");
  std::vector<float> last_row(tensor.cols);
  model.read_floats(tensor, tensor.rows - 1, last_row);
  require(std::equal(last_row.rbegin(), last_row.rend(), values.rbegin()),
          "a row reads the same alone");
  if (!tensor.quantizable) return;
  std::vector<std::int8_t> steps(tensor.size());
  std::vector<engine::Bfloat16> scales(tensor.size() / engine::kInt8Group);
  model.read_int8(tensor, 0, steps, scales);
  for (std::size_t i = 0; i < values.size(); ++i) {
    const double scale = engine::from_bfloat16(scales[i / engine::kInt8Group]);
    require(std::abs(steps[i] * scale - values[i]) <= 0.51 * std::abs(scale),
            "int8 is within half a step");
  }
}

void check_checkpoint(std::string_view input) {
  const auto parts = parts_of(input, 5);
  const fs::path weights = saved(checkpoint::kWeightsFile, safetensors_file(parts[1], parts[2]));
  check_stored_tensors(weights);

  const Json config = read_json(saved(checkpoint::kConfigFile, parts[0]));
  const std::uint64_t parameters = checkpoint::summarize(config, fs::file_size(weights)).parameters;
  const auto footprint =
      checkpoint::estimate_footprint(config, checkpoint::Quantization::kInt8, {});
  require(footprint.worker_memory_bytes > parameters, "the estimate of memory does not overflow");

  const fs::path folder = weights.parent_path();
  const bool has_adapter = !parts[3].empty();
  if (has_adapter) {
    saved(concat("adapter/", checkpoint::kAdapterConfigFile), parts[3]);
    saved(concat("adapter/", checkpoint::kAdapterWeightsFile),
          safetensors_file(parts[4], parts[2]));
  }
  const checkpoint::Checkpoint model(folder, has_adapter ? folder / "adapter" : fs::path());
  checkpoint::read_eos_ids(folder, config);
  for (const engine::TensorSpec& tensor : model.table) check_weights(model, tensor);
}

std::string header_text(const std::vector<checkpoint::PlannedTensor>& tensors) {
  return checkpoint::safetensors_header(tensors).substr(sizeof(std::uint64_t));
}

// With an 8-bit type, each matrix gets one scale for each of its rows, or for each block of 2 x 16.
std::string checkpoint_seed(const std::string& config_text, Dtype dtype) {
  const auto config = checkpoint::parse_config(parse_json(config_text, "A seed"));
  std::vector<checkpoint::PlannedTensor> tensors;
  for (const engine::TensorSpec& tensor : engine::tensor_table(config.architecture)) {
    checkpoint::Shape shape = checkpoint::shape_of(tensor);
    if (tensor.transposed) std::swap(shape[0], shape[1]);
    const bool is_scaled = byte_width(dtype) == 1;
    tensors.push_back({tensor.name, is_scaled && tensor.is_vector ? Dtype::kF32 : dtype, shape});
    if (!is_scaled || tensor.is_vector) continue;
    if (config.quantization.block_rows > 0) {
      shape = {(shape[0] + 1) / 2, (shape[1] + 15) / 16};
    } else {
      shape[1] = 1;
    }
    tensors.push_back({tensor.name + checkpoint::kScaleSuffix, Dtype::kBf16, shape});
  }
  return joined_parts({config_text, header_text(tensors), "1<:0"});
}

std::vector<std::string> checkpoint_seeds() {
  const auto config = [](const char* name, const char* more) {
    return concat(R"({"architectures":[")", name,
                  R"("],"num_hidden_layers":1,"hidden_size":32,"intermediate_size":3,)"
                  R"("num_attention_heads":2,"head_dim":2,"vocab_size":5,"eos_token_id":[4])",
                  more, "}");
  };
  const std::string llama =
      checkpoint_seed(config("LlamaForCausalLM",
                             R"(,"tie_word_embeddings":true,"rope_scaling":{"rope_type":"llama3",)"
                             R"("factor":8,"low_freq_factor":1,"high_freq_factor":4})"),
                      Dtype::kBf16);
  const std::string query = "base_model.model.model.layers.0.self_attn.q_proj.lora_";
  return {
      llama,
      joined_parts({llama, R"({"r":1,"lora_alpha":2})",
                    header_text({{query + "A.weight", Dtype::kF32, {1, 32}},
                                 {query + "B.weight", Dtype::kF32, {4, 1}}})}),
      checkpoint_seed(config("Qwen2ForSequenceClassification", R"(,"num_labels":1)"), Dtype::kI8),
      checkpoint_seed(config("Qwen3ForCausalLM", R"(,"quantization_config":{"quant_method":"fp8",)"
                                                 R"("weight_block_size":[2,16]})"),
                      Dtype::kF8E4m3),
      checkpoint_seed(
          config("GPT2LMHeadModel", R"(,"n_layer":1,"n_embd":4,"n_head":2,"n_positions":3)"),
          Dtype::kF16)};
}

}  // namespace

Target safetensors_target() {
  return {"safetensors",
          check_checkpoint,
          checkpoint_seeds,
          {"F32", "F16", "BF16", "I8", "F8_E4M3", "_scale", "_scale_inv", "lm_head.weight",
           "__metadata__", "MistralForCausalLM", "sliding_window", "id2label", "attention_bias",
           "num_key_value_heads", R"("corral":{"format_version":1,"quantization":"int8"},)"}};
}

}  // namespace corral::fuzz
