// Mistral, Ministral and Mixtral.
#include "inference/checkpoint/decoder.h"
#include "inference/checkpoint/family.h"
#include "inference/checkpoint/rope.h"

namespace corral::checkpoint {
namespace {

engine::Architecture parse_mistral(Fields& config) {
  engine::Architecture a = parse_decoder(config);
  parse_rope(config, a);
  parse_windows(config, a, [](int) { return true; });
  return a;
}

engine::Architecture parse_ministral3(Fields& config) {
  engine::Architecture a = parse_mistral(config);
  Fields rope = rope_fields(config);
  a.query_growth = rope.number("llama_4_scaling_beta", 0);
  a.query_growth_period = rope.count("original_max_position_embeddings", kMaxContext, a.context);
  return a;
}

engine::Architecture parse_mixtral(Fields& config) {
  using engine::Role;
  engine::Architecture a = parse_mistral(config);
  parse_experts(config, {.count = "num_local_experts", .width = "intermediate_size"}, a, 0);
  const std::string expert = "block_sparse_moe.experts.{}.";
  a.names.modules = {{Role::kRouter, {"block_sparse_moe.gate"}},
                     {Role::kExpertsIn, {expert + "w1", expert + "w3"}},
                     {Role::kExpertsOut, {expert + "w2"}}};
  return a;
}

}  // namespace

std::vector<Family> families::mistral() {
  const std::string wrapper = "Mistral3ForConditionalGeneration";
  const std::string defaults = R"({"max_position_embeddings": 131072, "sliding_window": 4096})";
  return {{.generator = "MistralForCausalLM",
           .classifier = "MistralForSequenceClassification",
           .model_type = "mistral",
           .wrappers = {wrapper},
           .defaults = defaults,
           .parse = parse_mistral},
          {.generator = "MinistralForCausalLM",
           .classifier = "MinistralForSequenceClassification",
           .model_type = "ministral",
           .wrappers = {wrapper},
           .defaults = defaults,
           .parse = parse_mistral},
          {.generator = "Ministral3ForCausalLM",
           .classifier = "Ministral3ForSequenceClassification",
           .model_type = "ministral3",
           .wrappers = {wrapper},
           .defaults = R"({"max_position_embeddings": 262144, "head_dim": 128, "rms_norm_eps": 1e-5,
             "rope_parameters": {"rope_type": "yarn", "rope_theta": 1e6, "factor": 16.0,
               "original_max_position_embeddings": 16384, "mscale": 1.0, "mscale_all_dim": 1.0,
               "llama_4_scaling_beta": 0.1}})",
           .parse = parse_ministral3},
          {.generator = "MixtralForCausalLM",
           .classifier = "MixtralForSequenceClassification",
           .model_type = "mixtral",
           .defaults = R"({"max_position_embeddings": 131072, "rms_norm_eps": 1e-5,
             "rope_theta": 1e6, "num_local_experts": 8, "num_experts_per_tok": 2})",
           .parse = parse_mixtral,
           .spellings = {{".mlp.", ".block_sparse_moe."},
                         {".gate_proj.", ".w1."},
                         {".up_proj.", ".w3."},
                         {".down_proj.", ".w2."}}}};
}

}  // namespace corral::checkpoint
