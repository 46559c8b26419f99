#include "model_folder.h"

#include "inference/checkpoint/checkpoint.h"
#include "inference/engine/cpu/cpu_backend.h"
#include "support/support.h"

namespace corral::test {

fs::path reference_dir(const std::string& name) {
  return source_dir() / "tests/inference/checkpoint/reference" / name;
}

RawTensor filled(const checkpoint::Shape& shape, float value) {
  const std::vector<float> values(checkpoint::element_count(shape), value);
  return {checkpoint::Dtype::kF32, shape, encode(checkpoint::Dtype::kF32, values)};
}

ModelCopy::ModelCopy(const std::string& name) {
  fs::copy(reference_dir(name), path(), fs::copy_options::recursive);
  write_file(path() / "tokenizer.json", "{}");
}

void ModelCopy::patch(const Json& changes, const std::string& file) const {
  Json json = read_json(path() / file);
  json.merge_patch(changes);
  write_file(path() / file, dump_json(json));
}

void ModelCopy::edit_tensors(const std::function<void(RawTensors&)>& edit,
                             const fs::path& file) const {
  checkpoint::StoredTensors stored;
  checkpoint::open_safetensors(path() / file, stored);
  RawTensors tensors;
  for (const auto& [name, tensor] : stored) {
    std::string bytes(checkpoint::element_count(tensor.shape) * byte_width(*tensor.dtype), '\0');
    tensor.read_bytes(0, std::as_writable_bytes(std::span(bytes)));
    tensors[name] = {*tensor.dtype, tensor.shape, bytes};
  }
  edit(tensors);
  std::vector<checkpoint::PlannedTensor> plan;
  std::string data;
  for (const auto& [name, tensor] : tensors) {
    plan.push_back({name, tensor.dtype, tensor.shape});
    data += tensor.bytes;
  }
  write_file(path() / file, safetensors_header(plan) + data);
}

Table outputs_of(const fs::path& folder, const Tokens& tokens, bool int8) {
  const checkpoint::Checkpoint weights(folder);
  const auto backend = engine::cpu::make_cpu_backend(
      weights.config.architecture, weights, {.int8 = int8, .threads = 2, .cache_bytes = 1 << 20});
  return raw_outputs(*backend, tokens, 128);
}

}  // namespace corral::test
