#include "inference/checkpoint/checkpoint.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "inference/checkpoint/int8.h"
#include "inference/checkpoint/repo_files.h"
#include "inference/checkpoint/stored_names.h"

namespace corral::checkpoint {
namespace {

using engine::TensorSpec;

// Tables that old versions of transformers saved and that follow from the config; and the scales
// with which other engines quantize activations, which this one keeps wide.
constexpr std::array kIgnoredSuffixes = {
    ".rotary_emb.inv_freq", ".attn.bias", ".attn.masked_bias", ".input_scale", ".input_zero_point",
    ".input_global_scale",  ".q_scale",   ".k_scale",          ".v_scale"};

constexpr const char* kHeadName = "lm_head.weight";

std::string embedding_name(const ModelConfig& config) {
  return engine::tensor_table(config.architecture).front().name;
}

std::optional<StoredTensor> take(StoredTensors& tensors, const std::string& name) {
  const auto found = find_stored(tensors, name);
  if (found == tensors.end()) return std::nullopt;
  StoredTensor tensor = std::move(tensors.extract(found).mapped());
  if (!is_wide_float(tensor.dtype) && tensor.dtype != Dtype::kF8E4m3 &&
      tensor.dtype != Dtype::kI8) {
    throw unsupported(concat("The tensor ", name, " has the type ", tensor.dtype_name,
                             ", which the native engine does not read"));
  }
  return tensor;
}

bool is_ignored(const std::string& name) {
  return std::ranges::any_of(kIgnoredSuffixes, [&](auto end) { return name.ends_with(end); });
}

bool is_unquantized(const StoredTensors& tensors) {
  return std::ranges::all_of(tensors, [](const auto& named) {
    return is_ignored(named.first) || is_wide_float(named.second.dtype);
  });
}

// Zero if there is no such matrix.
std::uint64_t rows_of(StoredTensors& tensors, const std::string& name) {
  const auto found = find_stored(tensors, name);
  return found != tensors.end() && found->second.shape.size() == 2 ? found->second.shape[0] : 0;
}

bool same_values(const StoredTensor& a, const StoredTensor& b) {
  if (!a.dtype || !b.dtype || a.shape != b.shape) return false;
  constexpr std::uint64_t kChunk = 1 << 18;
  const std::uint64_t size = element_count(a.shape);
  for (std::uint64_t first = 0; first < size; first += kChunk) {
    std::vector<float> left(std::min(kChunk, size - first));
    std::vector<float> right(left.size());
    a.read_floats(first, left);
    b.read_floats(first, right);
    if (left != right) return false;
  }
  return true;
}

void read_transposed(const StoredTensor& stored, const TensorSpec& tensor, int first_row,
                     std::span<float> values) {
  std::vector<float> column(values.size() / tensor.cols);
  for (std::size_t col = 0; std::cmp_less(col, tensor.cols); ++col) {
    stored.read_floats(col * tensor.rows + first_row, column);
    for (std::size_t row = 0; row < column.size(); ++row)
      values[row * tensor.cols + col] = column[row];
  }
}

void require_finite(const TensorSpec& tensor, std::span<const float> values) {
  if (all_finite(values)) return;
  throw invalid(
      "The tensor " + tensor.name +
      " holds NaN or infinity, so the checkpoint is broken; its training may have diverged.");
}

}  // namespace

Checkpoint::Checkpoint(const fs::path& folder, const fs::path& adapter) {
  const Listing listing(folder);
  if (std::error_code ignored; !fs::equivalent(folder, adapter, ignored))
    refuse_adapter_beside_model(listing.files);
  const std::vector<std::string> files = weight_files(listing.files, listing.index);
  const Json saved_config = read_json(folder / kConfigFile);
  refuse_other_named_weights(listing.files, saved_config);
  config = parse_config(saved_config);
  config_json = text_model_config(saved_config);
  StoredTensors unused;
  for (const std::string& file : files) open_safetensors(folder / file, unused);
  unused = with_table_names(config, unused);
  if (!is_unquantized(unused)) config.quantization.refuse_unreadable();

  if (!adapter.empty()) open_adapter(adapter, unused);
  settle_tied_head(unused);
  table = engine::tensor_table(config.architecture);
  unstack_experts(config, table, unused);
  if (lora_) lora_->check_against(table);
  for (const TensorSpec& tensor : table) sources_.emplace(tensor.name, claim(tensor, unused));
  for (const auto& [name, tensor] : unused) {
    if (is_ignored(name) || is_blank_bias(config.quantization, name, tensor)) continue;
    throw invalid(concat("The checkpoint has a tensor ", excerpt(name), " that the ", config.name,
                         " in its config.json has no place for."));
  }
}

void Checkpoint::open_adapter(const fs::path& folder, StoredTensors& unused) {
  // If the adapter replaces a tied embedding, the head stays what it was.
  const auto embedding = find_stored(unused, embedding_name(config));
  if (config.architecture.tied_head && embedding != unused.end() &&
      !unused.contains(embedding->first + kScaleSuffix) && !has_packed_name(unused, kHeadName)) {
    unused.emplace(kHeadName, embedding->second);
  }
  const auto vocabularies = [&] {
    return std::pair(rows_of(unused, embedding_name(config)), rows_of(unused, kHeadName));
  };
  const auto before = vocabularies();
  lora_.emplace(folder, config, unused);
  const auto [inputs, outputs] = vocabularies();
  if (inputs == before.first && (outputs == before.second || before.second == 0)) return;
  if (inputs != outputs && config.architecture.labels == 0) {
    throw invalid(concat("The adapter adds or removes tokens, but saved only its ",
                         inputs == before.first ? "head" : "embedding",
                         "; merge the adapter with PEFT and use the merged model."));
  }
  config_json["vocab_size"] = inputs;
  config = parse_config(config_json);
}

// Some fine-tunes of tied models ship a head. If it differs from the embedding, it was trained.
void Checkpoint::settle_tied_head(StoredTensors& unused) {
  const auto head = unused.find(kHeadName);
  const bool is_packed = has_packed_name(unused, kHeadName);
  if (!config.architecture.tied_head || (head == unused.end() && !is_packed)) return;
  const auto embedding = find_stored(unused, embedding_name(config));
  const bool is_adapted = lora_ && lora_->changes(kHeadName);
  if (!is_adapted && !is_packed && embedding != unused.end() &&
      same_values(embedding->second, head->second)) {
    unused.erase(head);
  } else {
    config_json["tie_word_embeddings"] = config.architecture.tied_head = false;
  }
}

Checkpoint::Source Checkpoint::claim(const TensorSpec& tensor, StoredTensors& unused) const {
  if (auto packed = claim_packed(tensor, config.quantization, unused))
    return {.packed = std::move(packed)};
  auto stored = take(unused, tensor.name);
  if (!stored) {
    throw invalid(concat("The checkpoint lacks the tensor ", tensor.name, ", which the ",
                         config.name, " in its config.json needs."));
  }
  Source source{.weights = *std::move(stored), .transposed = tensor.transposed && !config.artifact};
  Shape shape = shape_of(tensor);
  if (source.transposed) std::ranges::reverse(shape);
  if (source.weights.shape != shape) {
    throw invalid(concat("The tensor ", tensor.name, " has the shape ",
                         to_string(source.weights.shape), ", but config.json makes it ",
                         to_string(shape), "."));
  }
  if (byte_width(*source.weights.dtype) == 1) claim_scales(tensor, source, unused);
  return source;
}

void Checkpoint::claim_scales(const TensorSpec& tensor, Source& source,
                              StoredTensors& unused) const {
  source.scales = take(unused, tensor.name + kScaleSuffix);
  // Despite the name, this one is multiplied by too.
  if (!source.scales) source.scales = take(unused, tensor.name + "_scale_inv");
  if (!source.scales) {
    throw invalid(
        concat("The 8-bit tensor ", tensor.name, " has no ", tensor.name, kScaleSuffix, "."));
  }
  const Shape& shape = source.scales->shape;
  const auto blocks = [](int size, int block) -> std::uint64_t {
    return (size + block - 1) / block;
  };
  if (element_count(shape) == 1) {
    source.block_rows = tensor.rows;
    source.block_cols = tensor.cols;
  } else if (shape.size() == 2 && std::cmp_equal(shape[0], tensor.rows) && shape[1] > 0 &&
             tensor.cols % shape[1] == 0 && !source.transposed) {
    source.block_rows = 1;
    source.block_cols = static_cast<int>(tensor.cols / shape[1]);
  } else if (config.quantization.block_rows > 0 && !source.transposed &&
             shape == Shape{blocks(tensor.rows, config.quantization.block_rows),
                            blocks(tensor.cols, config.quantization.block_cols)}) {
    source.block_rows = config.quantization.block_rows;
    source.block_cols = config.quantization.block_cols;
  } else {
    throw invalid(concat("The scales of ", tensor.name, " have the shape ", to_string(shape),
                         ", which does not tile it."));
  }
}

void Checkpoint::apply_scales(const Source& source, int first_row, int cols,
                              std::span<float> values) {
  std::vector<float> scales((cols + source.block_cols - 1) / source.block_cols);
  for (int row = first_row; !values.empty(); ++row, values = values.subspan(cols)) {
    if (row == first_row || row % source.block_rows == 0) {
      source.scales->read_floats(row / source.block_rows * scales.size(), scales);
    }
    for (int start = 0, block = 0; start < cols; start += source.block_cols, ++block) {
      const float scale = scales[block];
      for (float& value : values.subspan(start, std::min(source.block_cols, cols - start)))
        value *= scale;
    }
  }
}

void Checkpoint::read_floats(const TensorSpec& tensor, int first_row,
                             std::span<float> values) const {
  const Source& source = sources_.at(tensor.name);
  if (source.packed) {
    source.packed->read(first_row, values);
  } else if (source.transposed) {
    read_transposed(source.weights, tensor, first_row, values);
  } else {
    source.weights.read_floats(static_cast<std::uint64_t>(first_row) * tensor.cols, values);
  }
  if (source.scales) apply_scales(source, first_row, tensor.cols, values);
  if (lora_) lora_->merge(tensor, first_row, values);
  require_finite(tensor, values);
}

void Checkpoint::read_int8(const TensorSpec& tensor, int first_row, std::span<std::int8_t> values,
                           std::span<engine::Bfloat16> scales) const {
  const Source& source = sources_.at(tensor.name);
  const bool is_ready = source.weights.dtype == Dtype::kI8 &&
                        source.scales->dtype == Dtype::kBf16 && source.block_rows == 1 &&
                        source.block_cols == engine::kInt8Group && !lora_;
  std::vector<float> floats(is_ready ? scales.size() : values.size());
  if (!is_ready) {
    read_floats(tensor, first_row, floats);
    quantize_groups(floats, values, scales);
    return;
  }
  const std::uint64_t first = static_cast<std::uint64_t>(first_row) * tensor.cols;
  source.weights.read_bytes(first, std::as_writable_bytes(values));
  source.scales->read_bytes(first / engine::kInt8Group, std::as_writable_bytes(scales));
  decode(Dtype::kBf16, std::as_bytes(scales), floats);
  require_finite(tensor, floats);
}

Dtype Checkpoint::float_dtype(const TensorSpec& tensor) const {
  const Source& source = sources_.at(tensor.name);
  const bool is_computed = source.packed || source.scales || (lora_ && lora_->changes(tensor.name));
  return is_computed ? Dtype::kF32 : *source.weights.dtype;
}

int Checkpoint::rows_per_read(const TensorSpec& tensor) const {
  constexpr int kWeightsPerRead = 1 << 18;
  constexpr int kMaxWeightsPerRead = 1 << 23;
  constexpr int kRowsByColumns = 1024;
  const std::optional<PackedMatrix>& packed = sources_.at(tensor.name).packed;
  return std::max(1, packed && packed->is_by_columns
                         ? std::min(kRowsByColumns, kMaxWeightsPerRead / tensor.cols)
                         : kWeightsPerRead / tensor.cols);
}

Shape shape_of(const TensorSpec& tensor) {
  const auto cols = static_cast<std::uint64_t>(tensor.cols);
  if (const std::uint64_t taps = tensor.taps; taps > 0) return {cols / taps, 1, taps};
  return tensor.is_vector ? Shape{cols} : Shape{static_cast<std::uint64_t>(tensor.rows), cols};
}

}  // namespace corral::checkpoint
