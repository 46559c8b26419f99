#include "inference/checkpoint/packed/packed.h"

#include <algorithm>

#include "inference/checkpoint/decoder.h"
#include "inference/checkpoint/packed/parts.h"

namespace corral::checkpoint {
namespace {

std::string module_of(const std::string& name) { return name.substr(0, name.rfind('.') + 1); }

}  // namespace

std::optional<PackedMatrix> claim_packed(const engine::TensorSpec& tensor,
                                         const SourceQuantization& settings,
                                         StoredTensors& stored) {
  using enum SourceQuantization::Qweight;
  if (tensor.is_vector) return std::nullopt;
  packed::Parts parts(tensor, stored);
  if (parts.find("qweight") != nullptr) {
    if (settings.qweight == kAwq) return claim_awq(parts, settings);
    if (settings.qweight != kUnnamed) return claim_gptq(parts, settings);
    throw invalid(
        "The weights are packed, but config.json does not say whether by AWQ or by GPTQ; add "
        "their settings to it as quantization_config.");
  }
  if (const StoredTensor* weights = parts.find("weight_packed")) {
    return weights->dtype == Dtype::kU8 ? claim_compressed_nvfp4(parts)
                                        : claim_pack_quantized(parts);
  }
  if (parts.find("weight_scale_2") != nullptr) return claim_modelopt_nvfp4(parts);
  for (const char* state :
       {"weight.quant_state.bitsandbytes__nf4", "weight.quant_state.bitsandbytes__fp4"}) {
    if (parts.find(state) != nullptr) return claim_bitsandbytes(parts, state);
  }
  return std::nullopt;
}

bool has_packed_name(StoredTensors& stored, const std::string& name) {
  return find_stored(stored, name + "_packed") != stored.end() ||
         find_stored(stored, module_of(name) + "qweight") != stored.end();
}

void erase_with_parts(StoredTensors& stored, const std::string& name) {
  const auto erase = [&](const std::string& part) {
    if (const auto found = find_stored(stored, part); found != stored.end()) stored.erase(found);
  };
  erase(name);
  if (!name.ends_with(".weight")) return;
  for (const char* part : {"qweight", "qzeros", "scales", "g_idx"}) erase(module_of(name) + part);
  for (const std::string& start : {name + "_", name + "."}) {
    auto part = stored.lower_bound(start);
    while (part != stored.end() && part->first.starts_with(start)) part = stored.erase(part);
  }
}

bool is_blank_bias(const SourceQuantization& settings, const std::string& name,
                   const StoredTensor& tensor) {
  const std::uint64_t size = element_count(tensor.shape);
  return settings.qweight != SourceQuantization::Qweight::kUnnamed && name.ends_with(".bias") &&
         is_wide_float(tensor.dtype) && size <= kMaxVocab &&
         std::ranges::all_of(packed::read_widened(tensor, 0, size),
                             [](float value) { return value == 0; });
}

}  // namespace corral::checkpoint
