// Llama 2 and 3, and the many models in their shape.
#include "inference/checkpoint/decoder.h"
#include "inference/checkpoint/family.h"
#include "inference/checkpoint/rope.h"

namespace corral::checkpoint {
namespace {

engine::Architecture parse_llama(Fields& config) {
  engine::Architecture a = parse_decoder(config);
  parse_rope(config, a);
  a.qkv_bias = a.attention_out_bias = config.flag("attention_bias", false);
  a.mlp_bias = config.flag("mlp_bias", false);
  return a;
}

}  // namespace

std::vector<Family> families::llama() {
  return {{.generator = "LlamaForCausalLM",
           .classifier = "LlamaForSequenceClassification",
           .model_type = "llama",
           .defaults = R"({"max_position_embeddings": 2048})",
           .parse = parse_llama}};
}

}  // namespace corral::checkpoint
