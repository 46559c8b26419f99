// Qwen3.5 and 3.6, dense and with experts. Most of their layers are recurrent.
#include "inference/checkpoint/decoder.h"
#include "inference/checkpoint/family.h"
#include "inference/checkpoint/rope.h"

namespace corral::checkpoint {
namespace {

engine::RecurrenceSpec parse_recurrence(Fields& config) {
  constexpr int kMaxTaps = 16;
  constexpr int kMaxDim = 256;
  engine::RecurrenceSpec s;
  s.key_heads = config.count("linear_num_key_heads", kMaxHeads, 16);
  s.value_heads = config.count("linear_num_value_heads", kMaxHeads, 32);
  s.key_dim = config.count("linear_key_head_dim", kMaxDim, 128);
  s.value_dim = config.count("linear_value_head_dim", kMaxDim, 128);
  s.taps = config.count("linear_conv_kernel_dim", kMaxTaps, 4);
  config.require(s.value_heads % s.key_heads == 0, "linear_num_key_heads",
                 "a divisor of linear_num_value_heads");
  return s;
}

engine::Architecture parse_qwen3_5(Fields& config) {
  engine::Architecture a = parse_decoder(config);
  parse_activation(config, "output_gate_type", engine::Activation::kSilu, a);
  parse_rope(config, a, Turns::kShareOfHead);
  a.norm_offset = 1;
  a.qk_norm = engine::HeadNorm::kEachHead;
  a.gated_attention = true;
  a.qkv_bias = a.attention_out_bias = config.flag("attention_bias", false);
  a.recurrence = parse_recurrence(config);
  const std::vector<bool> recurs =
      layers_of_kind(config, a, "linear_attention",
                     all_but_every(config.count("full_attention_interval", kMaxLayers, 4)));
  for (int layer = 0; layer < a.layer_count(); ++layer) {
    if (recurs[layer]) a.layers[layer].attention.reset();
  }
  config.require(a.recurrent_layers() < a.layer_count(), "layer_types",
                 "a list with some full_attention");
  return a;
}

engine::Architecture parse_qwen3_5_moe(Fields& config) {
  engine::Architecture a = parse_qwen3_5(config);
  parse_experts(config, {"num_experts"}, a,
                config.count("shared_expert_intermediate_size", kMaxWidth));
  a.experts.gates_mlp = true;
  a.names.mlp_beside_experts = "mlp.shared_expert.";
  return a;
}

}  // namespace

std::vector<Family> families::qwen3_5() {
  const std::string defaults =
      R"("max_position_embeddings": 32768, "head_dim": 256, "partial_rotary_factor": 0.25)";
  return {{.generator = "Qwen3_5ForCausalLM",
           .classifier = "Qwen3_5TextForSequenceClassification",
           .model_type = "qwen3_5_text",
           .wrappers = {"Qwen3_5ForConditionalGeneration", "Qwen3_5ForSequenceClassification"},
           .defaults = "{" + defaults + "}",
           .parse = parse_qwen3_5},
          {.generator = "Qwen3_5MoeForCausalLM",
           .classifier = "Qwen3_5MoeTextForSequenceClassification",
           .model_type = "qwen3_5_moe_text",
           .wrappers = {"Qwen3_5MoeForConditionalGeneration"},
           // No layer has an MLP of this width.
           .defaults = "{" + defaults + R"(, "intermediate_size": 1})",
           .parse = parse_qwen3_5_moe}};
}

}  // namespace corral::checkpoint
