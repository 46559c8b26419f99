#include "inference/checkpoint/quantize.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <vector>

#include "base/error.h"
#include "base/text.h"
#include "inference/checkpoint/checkpoint.h"
#include "inference/checkpoint/int8.h"
#include "inference/checkpoint/repo_files.h"

namespace corral::checkpoint {
namespace {

constexpr std::uint64_t kWeightsPerReport = 1 << 22;

double relative_error(const SquaredSums& sums) {
  return sums.weights == 0 ? 0 : std::sqrt(sums.errors / sums.weights);
}

template <typename T>
std::string_view bytes_of(const std::vector<T>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

class WeightsWriter {
 public:
  WeightsWriter(const Checkpoint& source, const fs::path& path, Quantization quantization,
                const QuantizeProgress& progress)
      : source_(source),
        file_(path, File::Mode::kCreate),
        quantization_(quantization),
        progress_(progress),
        total_(std::transform_reduce(source.table.begin(), source.table.end(), std::uint64_t{0},
                                     std::plus(), std::mem_fn(&engine::TensorSpec::size))) {}

  QuantizeReport write() {
    file_.write(safetensors_header(plan()));
    for (const engine::TensorSpec& tensor : source_.table) {
      if (is_quantized(tensor)) {
        write_int8(tensor);
      } else {
        for_chunks(tensor,
                   [&](auto& chunk) { file_.write(encode(source_.float_dtype(tensor), chunk)); });
      }
    }
    file_.sync();
    QuantizeReport report{.architecture = source_.config.name,
                          .parameters = engine::count_parameters(source_.table)};
    error_.overall = relative_error(sums_);
    if (quantization_ == Quantization::kInt8) report.error = error_;
    return report;
  }

 private:
  [[nodiscard]] bool is_quantized(const engine::TensorSpec& tensor) const {
    return quantization_ == Quantization::kInt8 && tensor.quantizable;
  }

  [[nodiscard]] std::vector<PlannedTensor> plan() const {
    std::vector<PlannedTensor> planned;
    for (const engine::TensorSpec& tensor : source_.table) {
      const Shape shape = shape_of(tensor);
      if (is_quantized(tensor)) {
        planned.push_back({tensor.name, Dtype::kI8, shape});
        planned.push_back(
            {tensor.name + kScaleSuffix, Dtype::kBf16, {shape[0], shape[1] / engine::kInt8Group}});
      } else {
        planned.push_back({tensor.name, source_.float_dtype(tensor), shape});
      }
    }
    return planned;
  }

  void for_chunks(const engine::TensorSpec& tensor,
                  const std::function<void(const std::vector<float>&)>& consume) {
    const int rows = source_.rows_per_read(tensor);
    // Merged models do zero whole projections, but no model works without these two.
    bool is_blank = tensor.role == engine::Role::kEmbedding || tensor.role == engine::Role::kHead;
    for (int row = 0; row < tensor.rows; row += rows) {
      chunk_.resize(static_cast<std::size_t>(std::min(rows, tensor.rows - row)) * tensor.cols);
      source_.read_floats(tensor, row, chunk_);
      is_blank = is_blank && std::ranges::all_of(chunk_, [](float value) { return value == 0; });
      consume(chunk_);
      const std::uint64_t reports = done_ / kWeightsPerReport;
      done_ += chunk_.size();
      if (progress_ && (done_ / kWeightsPerReport > reports || done_ == total_))
        progress_(done_, total_);
    }
    if (is_blank) {
      throw invalid("The tensor " + tensor.name + " is all zeros, so the checkpoint is broken.");
    }
  }

  // Only the scales are held until the tensor's end, at two bytes for 32 weights.
  void write_int8(const engine::TensorSpec& tensor) {
    std::vector<std::int8_t> values;
    std::vector<engine::Bfloat16> scales(tensor.size() / engine::kInt8Group);
    std::span unwritten(scales);
    SquaredSums sums;
    for_chunks(tensor, [&](const std::vector<float>& chunk) {
      const std::size_t groups = chunk.size() / engine::kInt8Group;
      values.resize(chunk.size());
      sums += quantize_groups(chunk, values, unwritten.first(groups));
      unwritten = unwritten.subspan(groups);
      file_.write(bytes_of(values));
    });
    file_.write(bytes_of(scales));

    const double error = relative_error(sums);
    if (!std::isfinite(sums.weights) || !std::isfinite(error)) {
      throw invalid("The tensor " + tensor.name +
                    " holds weights too large to compute with, so the checkpoint is broken.");
    }
    sums_ += sums;
    if (error > error_.worst) error_ = {.worst = error, .worst_tensor = tensor.name};
  }

  const Checkpoint& source_;
  File file_;
  Quantization quantization_;
  const QuantizeProgress& progress_;
  std::uint64_t total_;
  std::uint64_t done_ = 0;
  std::vector<float> chunk_;
  SquaredSums sums_;
  QuantizationError error_;
};

// config.json comes last, so a folder that a killed process left behind is not taken for a model.
QuantizeReport write_artifact(const Checkpoint& checkpoint, const fs::path& source,
                              const fs::path& adapter, const fs::path& destination,
                              Quantization quantization, const QuantizeProgress& progress) {
  QuantizeReport report =
      WeightsWriter(checkpoint, destination / kWeightsFile, quantization, progress).write();
  copy_companion_files(source, adapter, destination);
  Json config = checkpoint.config_json;
  config.erase("quantization_config");
  config.erase("compression_config");
  config[kArtifactKey] = {{"format_version", kArtifactFormatVersion},
                          {"quantization", to_string(quantization)}};
  write_file(destination / kConfigFile, dump_json(config, 2) + "\n");
  for (const auto& file : fs::directory_iterator(destination))
    report.artifact_bytes += file.file_size();
  return report;
}

}  // namespace

QuantizeReport quantize(const fs::path& source, const fs::path& destination,
                        Quantization quantization, const QuantizeProgress& progress,
                        const fs::path& adapter) {
  const Listing listing(source);
  if (is_adapter(listing.files)) {
    throw invalid(concat("The source is a LoRA adapter; give its base, ",
                         excerpt(adapter_base(read_json(source / kAdapterConfigFile))),
                         ", as the source and this folder as --lora."));
  }
  if (!adapter.empty()) needed_adapter_files(Listing(adapter).files);
  needed_files(listing.files, listing.index);  // refuses a source with no tokenizer
  const Checkpoint checkpoint(source, adapter);
  read_eos_ids(source, checkpoint.config_json);  // so that they fail here, and not in a worker

  std::error_code error;
  const bool created = fs::create_directories(destination, error);
  if (error) {
    throw invalid(
        concat("Cannot make the folder ", destination.string(), ": ", error.message(), "."));
  }
  if (!fs::is_empty(destination)) {
    throw invalid(concat("The folder ", destination.string(), " is not empty; name a new one."));
  }
  try {
    return write_artifact(checkpoint, source, adapter, destination, quantization, progress);
  } catch (...) {
    for (const auto& file : fs::directory_iterator(destination, error)) fs::remove(file, error);
    if (created) fs::remove(destination, error);
    throw;
  }
}

}  // namespace corral::checkpoint
