// Qwen2, Qwen2.5 and Qwen3, which may have experts.
#include <algorithm>

#include "inference/checkpoint/decoder.h"
#include "inference/checkpoint/family.h"
#include "inference/checkpoint/rope.h"

namespace corral::checkpoint {
namespace {

engine::Architecture parse_qwen(Fields& config) {
  engine::Architecture a = parse_decoder(config);
  parse_rope(config, a);
  if (config.flag("use_sliding_window", false)) {
    const std::int64_t first = config.integer("max_window_layers", 0, kMaxLayers).value_or(28);
    parse_windows(config, a, [&](int layer) { return layer >= first; });
  }
  return a;
}

engine::Architecture parse_qwen2(Fields& config) {
  engine::Architecture a = parse_qwen(config);
  a.qkv_bias = true;
  return a;
}

engine::Architecture parse_qwen3(Fields& config) {
  engine::Architecture a = parse_qwen(config);
  a.qkv_bias = a.attention_out_bias = config.flag("attention_bias", false);
  a.qk_norm = engine::HeadNorm::kEachHead;
  return a;
}

engine::Architecture parse_qwen3_moe(Fields& config) {
  engine::Architecture a = parse_qwen3(config);
  if (config.flag("use_sliding_window", false)) parse_windows(config, a, [](int) { return true; });
  const std::vector<engine::LayerSpec> dense = a.layers;
  parse_experts(config, {config.has("num_experts") ? "num_experts" : "num_local_experts"}, a, 0);
  a.experts.normalized = config.flag("norm_topk_prob", false);
  const int step = config.count("decoder_sparse_step", kMaxLayers, 1);
  const Json& listed = config.take("mlp_only_layers");
  for (int layer = 0; layer < a.layer_count(); ++layer) {
    if ((layer + 1) % step != 0 || std::ranges::count(listed, Json(layer)) > 0)
      a.layers[layer] = dense[layer];
  }
  return a;
}

}  // namespace

std::vector<Family> families::qwen() {
  const Family qwen2{.generator = "Qwen2ForCausalLM",
                     .classifier = "Qwen2ForSequenceClassification",
                     .model_type = "qwen2",
                     .defaults = R"({"max_position_embeddings": 32768, "sliding_window": 4096})",
                     .parse = parse_qwen2};
  const Family qwen3{
      .generator = "Qwen3ForCausalLM",
      .classifier = "Qwen3ForSequenceClassification",
      .model_type = "qwen3",
      .defaults = R"({"max_position_embeddings": 32768, "sliding_window": 4096, "head_dim": 128})",
      .parse = parse_qwen3};
  Family qwen2_vl = qwen2;
  qwen2_vl.wrappers = {"Qwen2VLForConditionalGeneration", "Qwen2_5_VLForConditionalGeneration"};
  qwen2_vl.defaults =
      R"({"max_position_embeddings": 32768, "rope_theta": 1e6, "rms_norm_eps": 1e-5})";
  Family qwen3_vl = qwen3;
  qwen3_vl.wrappers = {"Qwen3VLForConditionalGeneration"};
  qwen3_vl.defaults = R"({"max_position_embeddings": 128000, "rope_theta": 5e5, "head_dim": 128})";
  return {qwen2,
          qwen2_vl,
          qwen3,
          qwen3_vl,
          {.generator = "Qwen3MoeForCausalLM",
           .classifier = "Qwen3MoeForSequenceClassification",
           .model_type = "qwen3_moe",
           .defaults = R"({"max_position_embeddings": 32768, "sliding_window": 4096})",
           .parse = parse_qwen3_moe}};
}

}  // namespace corral::checkpoint
