#include "random_model.h"

#include <random>

#include "engine/cpu/cpu_backend.h"
#include "engine/reference_backend.h"

namespace corral::test {
namespace {

constexpr int kVocab = 75;

// From -127 to 127.
int noise(const engine::TensorSpec& tensor, std::size_t index) {
  const std::size_t mixed = (std::hash<std::string>()(tensor.name) + index) * 0x9e3779b97f4a7c15;
  return static_cast<int>(((mixed ^ (mixed >> 29)) * 0xbf58476d1ce4e5b9 >> 32) % 255) - 127;
}

engine::Bfloat16 scale_at(const engine::TensorSpec& tensor, std::size_t index) {
  const auto wobble = static_cast<float>(noise(tensor, ~(index / engine::kInt8Group)));
  return engine::to_bfloat16((1 + wobble / 256) / 512);
}

}  // namespace

engine::Architecture small_llama() {
  return {.layers = 2,
          .hidden = 64,
          .intermediate = 96,
          .heads = 6,
          .kv_heads = 2,
          .head_dim = 20,
          .vocab = kVocab,
          .context = 512,
          .norm_epsilon = 1e-5F,
          .qkv_bias = true,
          .qk_norm = true};
}

engine::Architecture small_gpt2() {
  return {.family = engine::Family::kGpt2,
          .layers = 2,
          .hidden = 96,
          .intermediate = 70,
          .heads = 2,
          .kv_heads = 2,
          .head_dim = 48,
          .vocab = kVocab,
          .context = 512,
          .norm_epsilon = 1e-5F,
          .tied_head = true,
          .qkv_bias = true,
          .attention_out_bias = true,
          .mlp_bias = true};
}

void RandomWeights::read_floats(const engine::TensorSpec& tensor, int first_row,
                                std::span<float> values) const {
  std::size_t index = static_cast<std::size_t>(first_row) * tensor.cols;
  for (float& value : values) {
    value =
        static_cast<float>(noise(tensor, index)) * engine::from_bfloat16(scale_at(tensor, index));
    if (tensor.is_vector && !tensor.is_bias) value += 1;
    ++index;
  }
}

void RandomWeights::read_int8(const engine::TensorSpec& tensor, int first_row,
                              std::span<std::int8_t> values,
                              std::span<engine::Bfloat16> scales) const {
  const std::size_t first = static_cast<std::size_t>(first_row) * tensor.cols;
  for (std::size_t i = 0; i < values.size(); ++i) {
    values[i] = static_cast<std::int8_t>(noise(tensor, first + i));
    scales[i / engine::kInt8Group] = scale_at(tensor, first + i);
  }
}

std::unique_ptr<engine::Backend> cpu_backend(const engine::Architecture& model, bool int8,
                                             int cache_tokens, int threads) {
  const std::uint64_t bytes = cache_tokens * engine::cpu::cache_bytes_per_token(model, int8);
  return engine::cpu::make_cpu_backend(model, RandomWeights(), {int8, threads, bytes});
}

std::unique_ptr<engine::Backend> reference_backend(const engine::Architecture& model) {
  return engine::make_reference_backend(model, RandomWeights(), {.pages = 400, .page_tokens = 5});
}

Tokens random_tokens(int count, unsigned seed) {
  std::mt19937 random(seed);
  Tokens tokens(count);
  for (engine::TokenId& id : tokens) id = static_cast<engine::TokenId>(random() % kVocab);
  return tokens;
}

}  // namespace corral::test
