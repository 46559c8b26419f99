// Phi-3 and Phi-4.
#include "inference/checkpoint/decoder.h"
#include "inference/checkpoint/family.h"
#include "inference/checkpoint/rope.h"

namespace corral::checkpoint {
namespace {

engine::Architecture parse_phi3(Fields& config) {
  engine::Architecture a = parse_decoder(config);
  parse_rope(config, a, Turns::kShareOfHead);
  parse_windows(config, a, [](int) { return true; });
  a.names.modules = {{engine::Role::kQkv, {"self_attn.qkv_proj"}},
                     {engine::Role::kMlpIn, {"mlp.gate_up_proj"}}};
  return a;
}

}  // namespace

std::vector<Family> families::phi() {
  return {{.generator = "Phi3ForCausalLM",
           .classifier = "Phi3ForSequenceClassification",
           .model_type = "phi3",
           .defaults = R"({"max_position_embeddings": 4096, "rms_norm_eps": 1e-5,
             "original_max_position_embeddings": 4096})",
           .parse = parse_phi3}};
}

}  // namespace corral::checkpoint
