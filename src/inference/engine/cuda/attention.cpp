#include "inference/engine/cuda/attention.h"

#include <algorithm>

namespace corral::engine::cuda {
namespace {

AttentionPattern pattern_of(const AttentionSpec& spec) {
  return {spec.heads / spec.kv_heads, spec.window};
}

// Returns whether the list had to move.
template <typename T>
bool upload_moves(DeviceArray<T>& list, const std::vector<T>& values) {
  const T* before = list.data();
  return list.upload(values) != before;
}

}  // namespace

Attention::Attention(const Architecture& model) : model_(model), cache_starts_{0} {
  std::size_t most_heads = 0;
  std::size_t widest = 0;
  for (const LayerSpec& layer : model.layers) {
    cache_starts_.push_back(cache_starts_.back() +
                            kv_bytes_per_token(layer) * kPageTokens / sizeof(Bfloat16));
    if (!layer.attention) continue;
    const std::size_t heads = layer.attention->heads;
    most_heads = std::max(most_heads, heads);
    widest = std::max(widest, heads * padded_head_dim(*layer.attention));
    const AttentionPattern pattern = pattern_of(*layer.attention);
    if (std::ranges::count(lists_, pattern, &Lists::pattern) == 0) lists_.push_back({pattern});
  }
  if (lists_.empty()) lists_.emplace_back();  // the embedding reads the rows too
  for (Lists& lists : lists_) lists.rows.reserve(kStepTokens);
  for (const Rope& rope : model.ropes) {
    Rotation& rotation = rotations_.emplace_back();
    rotation.frequencies.upload(rope.frequencies);
    rotation.turns.reserve(kStepTokens * rope.frequencies.size());
  }
  queries_.reserve(kStepTokens * widest);
  partials_.reserve(kStepParts * widest);
  log_totals_.reserve(kStepParts * most_heads);
  if (model.qk_norm == HeadNorm::kAllHeads) spreads_.reserve(std::size_t{2} * kStepTokens);
}

bool Attention::begin(const Step& step, Bfloat16* cache, Graphs::Key& key) {
  bool has_moved = false;
  cache_ = cache;
  for (Lists& lists : lists_) {
    const StepLayout layout = lay_out(step, lists.pattern);
    if (&lists == &lists_.front() && upload_moves(pages_, layout.pages)) has_moved = true;
    if (upload_moves(lists.tasks, layout.tasks)) has_moved = true;
    lists.rows.upload(layout.rows);
    row_count_ = static_cast<int>(layout.rows.size());
    lists.task_count = static_cast<int>(layout.tasks.size());
    key.push_back(lists.task_count);
  }
  return has_moved;
}

void Attention::queue_turns() const {
  for (std::size_t i = 0; i < rotations_.size(); ++i) {
    const Rope& rope = model_.ropes[i];
    if (rope.frequencies.empty()) continue;
    make_turns(rows(), row_count_, rotations_[i].frequencies.data(),
               static_cast<int>(rope.frequencies.size()), rope.amplitude,
               rotations_[i].turns.data());
  }
}

HeadSteps Attention::steps_of(const AttentionSpec& spec, const Weights& weights) const {
  return {.turns = spec.rope ? rotations_[*spec.rope].turns.data() : nullptr,
          .pairs = spec.rope ? static_cast<int>(model_.ropes[*spec.rope].frequencies.size()) : 0,
          .query_norm = weights.norm(Role::kQueryNorm),
          .key_norm = weights.norm(Role::kKeyNorm),
          .spreads = spreads_.data(),
          .has_cache = !spec.cache_lender,
          .values_from_keys = spec.values_from_keys,
          .value_norm = model_.value_norm,
          .query_growth = model_.query_growth,
          .query_growth_period = model_.query_growth_period};
}

void Attention::queue(int layer, const Weights& weights, const Product& qkv,
                      const PackedRows& out) const {
  const AttentionSpec& spec = model_.attention(layer);
  const Lists& lists = *std::ranges::find(lists_, pattern_of(spec), &Lists::pattern);
  const AttentionState state{.heads = spec.heads,
                             .kv_heads = spec.kv_heads,
                             .head_dim = spec.head_dim,
                             .padded_dim = padded_head_dim(spec),
                             .scale = spec.scale,
                             .cap = model_.attention_cap,
                             .window = spec.window,
                             .is_gated = model_.gated_attention,
                             .rows = lists.rows.data(),
                             .row_count = row_count_,
                             .cache = cache_ + cache_starts_[spec.cache_lender.value_or(layer)],
                             .page_stride = cache_starts_.back(),
                             .queries = queries_.data(),
                             .partials = partials_.data(),
                             .log_totals = log_totals_.data()};
  store_heads(qkv, steps_of(spec, weights), state);
  attend(state, lists.tasks.data(), lists.task_count, pages_.data());
  merge_parts(state, qkv, out);
}

}  // namespace corral::engine::cuda
