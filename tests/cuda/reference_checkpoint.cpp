#include "reference_checkpoint.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <fstream>
#include <future>
#include <numbers>
#include <sstream>

#include "inference/checkpoint/dtype.h"
#include "inference/checkpoint/int8.h"
#include "inference/engine/engine.h"

namespace corral::test {
namespace {

std::string contents_of(const std::filesystem::path& path) {
  std::ostringstream contents;
  if (!(contents << std::ifstream(path, std::ios::binary).rdbuf())) {
    throw not_found("Cannot read " + path.string() + ".");
  }
  return contents.str();
}

// Llama 3 divides low frequencies by the factor, keeps high ones, and blends those in between.
double llama3_frequency(const FlatJson& config, double frequency) {
  const auto number = [&](const std::string& name) {
    return config.number("/rope_parameters/" + name);
  };
  const double turns =
      number("original_max_position_embeddings") * frequency / (2 * std::numbers::pi);
  const double kept = (turns - number("low_freq_factor")) /
                      (number("high_freq_factor") - number("low_freq_factor"));
  return std::lerp(frequency / number("factor"), frequency, std::clamp(kept, 0.0, 1.0));
}

engine::Rope rope_of(const FlatJson& config, int head_dim) {
  engine::Rope rope = engine::plain_rope(
      config.number("/rope_parameters/rope_theta", config.number("/rope_theta")), head_dim);
  const bool is_llama3 = config.text("/rope_parameters/rope_type") == "llama3";
  for (float& frequency : rope.frequencies) {
    frequency =
        static_cast<float>(is_llama3 ? llama3_frequency(config, frequency)
                                     : frequency / config.number("/rope_scaling/factor", 1));
  }
  return rope;
}

void make_gpt2(engine::Architecture& a) {
  using enum engine::Role;
  a.learned_positions = a.layer_norm = true;
  a.activation = engine::Activation::kGelu;
  a.gated_mlp = false;
  a.names = {.model = "transformer.",
             .layers = "h.",
             .modules = {{kEmbedding, {"wte"}},
                         {kFinalNorm, {"ln_f"}},
                         {kAttentionNorm, {"ln_1"}},
                         {kQkv, {"attn.c_attn"}},
                         {kAttentionOut, {"attn.c_proj"}},
                         {kMlpNorm, {"ln_2"}},
                         {kMlpIn, {"mlp.c_fc"}},
                         {kMlpOut, {"mlp.c_proj"}}},
             .transposed = true};
}

engine::Architecture architecture_of(const std::filesystem::path& folder) {
  const FlatJson config(contents_of(folder / "config.json"));
  const FlatJson recorded(contents_of(folder / "expected.json"));
  const std::string type = config.text("/model_type");
  const bool is_gpt2 = type == "gpt2";
  engine::Architecture a;
  a.hidden = config.integer(is_gpt2 ? "/n_embd" : "/hidden_size");
  engine::AttentionSpec s;
  s.heads = config.integer(is_gpt2 ? "/n_head" : "/num_attention_heads");
  s.kv_heads = config.integer("/num_key_value_heads", s.heads);
  s.head_dim = config.integer("/head_dim", a.hidden / s.heads);
  s.scale = 1 / std::sqrt(static_cast<float>(s.head_dim));
  if (type == "mistral") s.window = config.integer("/sliding_window");
  if (is_gpt2) {
    make_gpt2(a);
  } else {
    s.rope = 0;
    a.ropes = {rope_of(config, s.head_dim)};
  }
  a.layers.assign(config.integer(is_gpt2 ? "/n_layer" : "/num_hidden_layers"),
                  {s, config.integer("/intermediate_size", 4 * a.hidden)});
  a.vocab = config.integer("/vocab_size");
  a.context = config.integer(is_gpt2 ? "/n_positions" : "/max_position_embeddings");
  a.labels = static_cast<int>(recorded.list<float>("/scores/0").size());
  a.norm_epsilon =
      static_cast<float>(config.number(is_gpt2 ? "/layer_norm_epsilon" : "/rms_norm_eps"));
  a.tied_head = a.labels == 0 && config.flag("/tie_word_embeddings");
  a.attention_out_bias = is_gpt2 || config.flag("/attention_bias");
  a.qkv_bias = a.attention_out_bias || type == "qwen2";
  a.mlp_bias = is_gpt2 || config.flag("/mlp_bias");
  if (type == "qwen3") a.qk_norm = engine::HeadNorm::kEachHead;
  return a;
}

}  // namespace

ReferenceCheckpoint::ReferenceCheckpoint(const std::filesystem::path& folder)
    : architecture(architecture_of(folder)), recorded_(contents_of(folder / "expected.json")) {
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    if (entry.path().extension() != ".safetensors") continue;
    const std::string file = contents_of(entry.path());
    std::uint64_t header_bytes = 0;
    std::memcpy(&header_bytes, file.data(), sizeof header_bytes);
    const FlatJson header(std::string_view(file).substr(sizeof header_bytes, header_bytes));
    const auto data = std::as_bytes(std::span(file)).subspan(sizeof header_bytes + header_bytes);
    for (const engine::TensorSpec& tensor : engine::tensor_table(architecture)) {
      const auto dtype = checkpoint::parse_dtype(header.text("/" + tensor.name + "/dtype"));
      if (!dtype) continue;  // it is in another file
      const int start = header.integer("/" + tensor.name + "/data_offsets/0");
      std::vector<float>& values = tensors_[tensor.name];
      values.resize(tensor.size());
      decode(*dtype, data.subspan(start, values.size() * byte_width(*dtype)), values);
    }
  }
}

void ReferenceCheckpoint::read_floats(const engine::TensorSpec& tensor, int first_row,
                                      std::span<float> values) const {
  const std::vector<float>& stored = tensors_.at(tensor.name);
  for (std::size_t i = 0; i < values.size(); ++i) {
    const std::size_t row = first_row + i / tensor.cols;
    const std::size_t col = i % tensor.cols;
    values[i] = stored[tensor.transposed ? col * tensor.rows + row : row * tensor.cols + col];
  }
}

void ReferenceCheckpoint::read_int8(const engine::TensorSpec& tensor, int first_row,
                                    std::span<std::int8_t> values,
                                    std::span<engine::Bfloat16> scales) const {
  std::vector<float> weights(values.size());
  read_floats(tensor, first_row, weights);
  checkpoint::quantize_groups(weights, values, scales);
}

engine::Outputs ReferenceCheckpoint::expected() const {
  return recorded_.table<float>(architecture.generates() ? "/logits" : "/scores");
}

engine::Outputs ReferenceCheckpoint::outputs_of(std::unique_ptr<engine::Backend> backend) const {
  if (architecture.generates()) {
    // The first step has more readouts than one pass of the head takes, and ends inside a page.
    const auto all = engine::raw_outputs(*backend, recorded_.list<engine::TokenId>("/prompt"), 280);
    engine::Outputs recorded_rows;
    for (const int at : recorded_.list<int>("/positions")) recorded_rows.push_back(all.at(at));
    return recorded_rows;
  }
  std::promise<engine::Outcome> promise;
  engine::Engine scorer(std::move(backend), {.pad_id = 0});
  scorer.score(recorded_.table<engine::TokenId>("/sequences"),
               [&](engine::Outcome outcome) { promise.set_value(std::move(outcome)); });
  const engine::Outcome outcome = promise.get_future().get();
  if (outcome.error) throw Error(*outcome.error);
  return outcome.scores;
}

}  // namespace corral::test
