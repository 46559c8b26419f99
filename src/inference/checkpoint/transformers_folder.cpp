#include "inference/checkpoint/transformers_folder.h"

#include <algorithm>

#include "inference/checkpoint/checkpoint.h"
#include "inference/checkpoint/repo_files.h"
#include "inference/checkpoint/stored_names.h"

namespace corral::checkpoint {
namespace {

Json plain_config(const Checkpoint& checkpoint) {
  Json config = checkpoint.config_json;
  for (const char* stale : {kArtifactKey, "quantization_config", "compression_config", "auto_map"})
    config.erase(stale);
  return config;
}

Json classifier_config(const Checkpoint& backbone, const std::vector<Label>& head) {
  Json config = plain_config(backbone);
  for (const char* stale : {"id2label", "label2id", "num_labels", "_num_labels", "problem_type"}) {
    config.erase(stale);
  }
  config["architectures"] = Json::array({backbone.config.family->classifier});
  // transformers computes in this type, and in 16 bits it would round the head.
  config["dtype"] = config["torch_dtype"] = "float32";
  for (std::size_t id = 0; id < head.size(); ++id) {
    config["id2label"][std::to_string(id)] = head[id].name;
    config["label2id"][head[id].name] = id;
  }
  return config;
}

void copy_transposed(const Checkpoint& backbone, const engine::TensorSpec& tensor, Dtype dtype,
                     File& file) {
  std::vector<float> rows(tensor.size());
  backbone.read_floats(tensor, 0, rows);
  std::vector<float> columns(rows.size());
  for (std::size_t i = 0; i < rows.size(); ++i) {
    columns[i % tensor.cols * tensor.rows + i / tensor.cols] = rows[i];
  }
  file.write(encode(dtype, columns));
}

void copy_by_rows(const Checkpoint& backbone, const engine::TensorSpec& tensor, Dtype dtype,
                  File& file) {
  const int step = backbone.rows_per_read(tensor);
  for (int row = 0; row < tensor.rows; row += step) {
    const std::size_t count = std::min(step, tensor.rows - row);
    std::vector<float> rows(count * tensor.cols);
    backbone.read_floats(tensor, row, rows);
    file.write(encode(dtype, rows));
  }
}

// The saved tensors, and for each of the table's, which of them holds it.
struct SavedLayout {
  std::vector<PlannedTensor> planned;
  std::vector<std::size_t> places;
};

SavedLayout saved_layout(const Checkpoint& backbone, const engine::TensorTable& table,
                         bool has_new_head) {
  SavedLayout layout;
  std::vector<PlannedTensor>& planned = layout.planned;
  const std::uint64_t experts = backbone.config.architecture.experts.count;
  for (const engine::TensorSpec& tensor : table) {
    const bool is_new = has_new_head && tensor.role == engine::Role::kHead;
    PlannedTensor own{tensor.name, is_new ? Dtype::kF32 : backbone.float_dtype(tensor),
                      shape_of(tensor)};
    if (tensor.transposed) std::ranges::reverse(own.shape);
    if (const auto stack = stack_name(tensor); stack && backbone.config.family->stacks_experts) {
      const std::uint64_t parts = tensor.role == engine::Role::kExpertsIn ? 2 : 1;
      own = {*stack, own.dtype, {experts, parts * own.shape[0], own.shape[1]}};
    }
    if (planned.empty() || planned.back().name != own.name) planned.push_back(own);
    if (planned.back().dtype != own.dtype) planned.back().dtype = Dtype::kF32;
    layout.places.push_back(planned.size() - 1);
  }
  return layout;
}

// With no `head`, it keeps its own.
void write_plain_weights(const Checkpoint& backbone, const engine::TensorTable& table,
                         const std::vector<Label>& head, const fs::path& path) {
  const SavedLayout layout = saved_layout(backbone, table, !head.empty());
  File file(path, File::Mode::kCreate);
  file.write(safetensors_header(layout.planned, {{"format", "pt"}}));
  for (std::size_t i = 0; i < table.size(); ++i) {
    const Dtype dtype = layout.planned[layout.places[i]].dtype;
    if (!head.empty() && table[i].role == engine::Role::kHead) {
      for (const Label& label : head) file.write(encode(dtype, label.weights));
    } else {
      (table[i].transposed ? copy_transposed : copy_by_rows)(backbone, table[i], dtype, file);
    }
  }
  file.sync();
}

}  // namespace

void write_classifier(const fs::path& backbone, const std::vector<Label>& head,
                      const Json& settings, const fs::path& destination) {
  const Checkpoint checkpoint(backbone);
  Json config = classifier_config(checkpoint, head);
  config.update(settings);
  write_plain_weights(checkpoint, engine::tensor_table(parse_config(config).architecture), head,
                      destination / kWeightsFile);
  copy_companion_files(backbone, {}, destination);
  fs::remove(destination / kGenerationConfigFile);
  write_file(destination / kConfigFile, dump_json(config, 2) + "\n");
}

void write_merged(const fs::path& source, const fs::path& adapter, const fs::path& destination) {
  const Checkpoint checkpoint(source, adapter);
  write_plain_weights(checkpoint, checkpoint.table, {}, destination / kWeightsFile);
  copy_companion_files(source, adapter, destination);
  fs::remove(destination / kProcessorTemplateFile);  // it would outrank the export's own template
  write_file(destination / kConfigFile, dump_json(plain_config(checkpoint), 2) + "\n");
}

}  // namespace corral::checkpoint
