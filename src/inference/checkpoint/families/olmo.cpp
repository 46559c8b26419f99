// OLMo 3.
#include "inference/checkpoint/decoder.h"
#include "inference/checkpoint/family.h"
#include "inference/checkpoint/rope.h"

namespace corral::checkpoint {
namespace {

engine::Architecture parse_olmo3(Fields& config) {
  engine::Architecture a = parse_decoder(config);
  parse_rope_by_kind(config, a, parse_windows(config, a, all_but_every(4)));
  a.pre_norms = false;
  a.post_norms = true;
  a.qk_norm = engine::HeadNorm::kAllHeads;
  a.qkv_bias = a.attention_out_bias = config.flag("attention_bias", false);
  return a;
}

}  // namespace

std::vector<Family> families::olmo() {
  return {{.generator = "Olmo3ForCausalLM",
           .classifier = "Olmo3ForSequenceClassification",
           .model_type = "olmo3",
           .defaults = R"({"max_position_embeddings": 2048, "rms_norm_eps": 1e-5,
             "rope_theta": 5e5, "sliding_window": 4096})",
           .parse = parse_olmo3}};
}

}  // namespace corral::checkpoint
