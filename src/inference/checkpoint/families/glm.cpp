// GLM-4.5, 4.6 and 4.7.
#include "inference/checkpoint/decoder.h"
#include "inference/checkpoint/family.h"
#include "inference/checkpoint/rope.h"

namespace corral::checkpoint {
namespace {

void parse_expert_groups(Fields& config, engine::ExpertsSpec& s) {
  s.groups = config.count("n_group", s.count, 1);
  s.chosen_groups = config.count("topk_group", s.groups, 1);
  config.require(s.count % s.groups == 0 && s.count / s.groups >= 2, "n_group",
                 "a divisor of n_routed_experts that leaves two in a group");
  config.require(s.chosen <= s.count / s.groups * s.chosen_groups, "num_experts_per_tok",
                 "at most the number of experts in the chosen groups");
}

engine::Architecture parse_glm4_moe(Fields& config) {
  constexpr int kMaxSharedExperts = 16;
  engine::Architecture a = parse_decoder(config);
  parse_rope(config, a, Turns::kShareOfHead);
  a.qkv_bias = config.flag("attention_bias", false);
  if (config.flag("use_qk_norm", false)) a.qk_norm = engine::HeadNorm::kEachHead;
  parse_experts(
      config, {"n_routed_experts"}, a,
      config.count("n_shared_experts", kMaxSharedExperts, 1) *
          config.count("moe_intermediate_size", kMaxWidth / kMaxSharedExperts),
      static_cast<int>(config.integer("first_k_dense_replace", 0, kMaxLayers).value_or(1)));
  parse_expert_groups(config, a.experts);
  a.experts.sigmoid = true;
  a.experts.normalized = config.flag("norm_topk_prob", true);
  a.experts.scale = static_cast<float>(config.positive("routed_scaling_factor", 1));
  a.names.mlp_beside_experts = "mlp.shared_experts.";
  return a;
}

}  // namespace

std::vector<Family> families::glm() {
  return {{.generator = "Glm4MoeForCausalLM",
           .classifier = "Glm4MoeForSequenceClassification",
           .model_type = "glm4_moe",
           .defaults = R"({"max_position_embeddings": 131072, "rms_norm_eps": 1e-5,
             "partial_rotary_factor": 0.5, "num_nextn_predict_layers": 1})",
           .parse = parse_glm4_moe}};
}

}  // namespace corral::checkpoint
