#include "inference/checkpoint/source_quantization.h"

#include <algorithm>

#include "base/text.h"
#include "inference/checkpoint/decoder.h"
#include "inference/checkpoint/family.h"

namespace corral::checkpoint {
namespace {

using Qweight = SourceQuantization::Qweight;
// The method in words, if it is not read.
using Obstacle = std::optional<std::string>;

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::count(words, word) > 0;
}

Obstacle check_bits(const std::string& method, const Json& bits) {
  if (bits == 4 || bits == 8) return std::nullopt;
  return bits.is_number() ? concat(method, " in ", dump_json(bits), " bits")
                          : method + " in an unnamed number of bits";
}

void read_group_size(Fields& settings, SourceQuantization& found) {
  constexpr int kUsualGroupSize = 128;
  const auto size = settings.integer("group_size", -1, kMaxWidth).value_or(kUsualGroupSize);
  found.group_size = std::max(0, static_cast<int>(size));
}

Obstacle read_block(Fields& settings, const std::string& field, SourceQuantization& found) {
  const Json& block = settings.take(field);
  if (block.is_null()) return std::nullopt;
  const auto is_side = [](const Json& side) { return is_integer_within(side, 1, kMaxWidth); };
  settings.require(block.is_array() && block.size() == 2 && is_side(block[0]) && is_side(block[1]),
                   "The block size", "two whole numbers");
  if (found.block_rows > 0 && (block[0] != found.block_rows || block[1] != found.block_cols))
    return "blocks of several sizes";
  found.block_rows = block[0].get<int>();
  found.block_cols = block[1].get<int>();
  return std::nullopt;
}

// Makers have had two names for the field.
std::string layout_named(Fields& settings, const std::string& old_field, const std::string& usual) {
  const std::string older = ascii_lower(settings.text(old_field, ""));
  const std::string newer = ascii_lower(settings.text("format", older));
  if (!older.empty() && older != newer) return concat(older, " or ", newer);
  return newer.empty() ? usual : newer;
}

Obstacle read_awq(Fields& settings, SourceQuantization& found) {
  const std::string layout =
      settings.take("backend") == "llm-awq" ? "llm-awq" : layout_named(settings, "version", "gemm");
  if (layout != "gemm") return "awq in the layout " + layout;
  if (settings.has("bits") && settings.take("bits") != 4) return "awq in other than 4 bits";
  found.qweight = Qweight::kAwq;
  read_group_size(settings, found);
  return std::nullopt;
}

Obstacle read_gptq(Fields& settings, SourceQuantization& found) {
  const std::string layout = settings.flag("is_marlin_format", false)
                                 ? "marlin"
                                 : layout_named(settings, "checkpoint_format", "gptq");
  if (!is_one_of(layout, {"gptq", "gptq_v2"})) return "gptq in the layout " + layout;
  if (const std::string word = settings.text("pack_dtype", "int32"); word != "int32")
    return "gptq in words of the type " + word;
  if (auto obstacle = check_bits("gptq", settings.take("bits"))) return obstacle;
  for (const Json& exception : settings.take("dynamic")) {
    const Json& bits = member(exception, "bits");
    if (auto obstacle = check_bits("gptq", bits); obstacle && !bits.is_null()) return obstacle;
  }
  found.qweight = layout == "gptq" ? Qweight::kGptqV1 : Qweight::kGptqV2;
  read_group_size(settings, found);
  return std::nullopt;
}

Obstacle read_compressed_group(Fields group, const std::string& usual_format,
                               SourceQuantization& found) {
  if (!group.has("weights")) return std::nullopt;
  Fields weights = group.child("weights");
  const std::string format = group.text("format", usual_format);
  std::string method = "compressed-tensors' " + format;
  if (format == "pack-quantized") {
    const std::string strategy = weights.text("strategy", "group");
    if (!is_one_of(strategy, {"group", "channel"})) return method + " by " + strategy;
    return check_bits(method, weights.take("num_bits"));
  }
  if (!is_one_of(format, {"float-quantized", "int-quantized", "naive-quantized",
                          "nvfp4-pack-quantized", "dense"})) {
    return method;
  }
  if (!weights.flag("symmetric", true)) return method + " with zero points";
  return read_block(weights, "block_structure", found);
}

Obstacle read_compressed_tensors(Fields& settings, SourceQuantization& found) {
  if (const std::string sparsity = settings.child("sparsity_config").text("format", "dense");
      sparsity != "dense") {
    return "compressed-tensors' " + sparsity;
  }
  if (!settings.take("transform_config").empty()) return "compressed-tensors' transforms";
  const std::string format = settings.text("format", "unnamed format");
  const Json& groups = settings.take("config_groups");
  if (groups.empty() && !is_one_of(format, {"float-quantized", "int-quantized", "naive-quantized"}))
    return "compressed-tensors' " + format + " with no config_groups";
  for (const Json& group : groups) {
    if (auto obstacle = read_compressed_group({group, "config_groups"}, format, found))
      return obstacle;
  }
  return std::nullopt;
}

Obstacle check_modelopt_algorithm(Fields settings) {
  const std::string algorithm = settings.text("quant_algo", "unnamed algorithm");
  if (is_one_of(algorithm, {"FP8", "NVFP4", "W4A16_NVFP4"})) return std::nullopt;
  return "ModelOpt's " + algorithm;
}

Obstacle check_modelopt(Fields& settings) {
  if (settings.take("quant_algo") != "MIXED_PRECISION") return check_modelopt_algorithm(settings);
  for (const Json& layer : settings.take("quantized_layers")) {
    if (auto obstacle = check_modelopt_algorithm({layer, "quantized_layers"})) return obstacle;
  }
  return std::nullopt;
}

Obstacle read_method(Fields& settings, SourceQuantization& found) {
  std::string method = ascii_lower(settings.text("quant_method", "an unnamed method"));
  // The model would have to rotate its activations too.
  if (settings.has("rotation")) return method + " and a rotation";
  if (method == "fp8") return read_block(settings, "weight_block_size", found);
  if (method == "awq") return read_awq(settings, found);
  if (method == "gptq") return read_gptq(settings, found);
  if (method == "compressed-tensors") return read_compressed_tensors(settings, found);
  if (method == "modelopt") return check_modelopt(settings);
  if (method != "bitsandbytes") return method;
  return settings.flag("load_in_4bit", false) ? Obstacle() : "bitsandbytes in 8 bits";
}

}  // namespace

void SourceQuantization::refuse_unreadable() const {
  if (!unreadable) return;
  const std::string cause =
      "The native engine does not read weights that are quantized with " + excerpt(*unreadable);
  if (!is_one_of(*unreadable, {"exl2", "exl3"})) throw unsupported(cause);
  throw invalid(cause +
                ", and nor does vLLM; submit the model that they were made from, or serve them "
                "from an endpoint with the platform remote.");
}

const Json& quantization_settings(const Json& config) {
  const Json& settings = member(config, "quantization_config");
  return settings.is_null() ? member(config, "compression_config") : settings;
}

SourceQuantization parse_source_quantization(const Json& config) {
  SourceQuantization found;
  if (const Json& json = quantization_settings(config); !json.is_null()) {
    Fields settings(json, "the quantization_config of config.json");
    found.unreadable = read_method(settings, found);
  }
  return found;
}

}  // namespace corral::checkpoint
