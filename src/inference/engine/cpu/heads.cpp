#include "inference/engine/cpu/heads.h"

#include <algorithm>
#include <cmath>

namespace corral::engine::cpu {

Heads::Heads(const Architecture& model) : model_(model), rotations_(model.ropes.size()) {
  for (const LayerSpec& layer : model.layers) {
    if (layer.attention && layer.attention->head_dim > std::ssize(ones_)) {
      ones_.resize(layer.attention->head_dim, 1);
    }
  }
}

void Heads::start(Machine& machine, std::span<const Place> places) {
  const auto rows = static_cast<int>(places.size());
  for (std::size_t index = 0; index < rotations_.size(); ++index) {
    const Rope& rope = model_.ropes[index];
    Rows<float>& table = rotations_[index];
    const auto half = static_cast<int>(rope.frequencies.size());
    table.resize(rows, 2 * half);
    machine.for_rows(rows, [&](int row) {
      for (int i = 0; i < half; ++i) {
        const float angle = static_cast<float>(places[row].position) * rope.frequencies[i];
        table[row][i] = rope.amplitude * std::cos(angle);
        table[row][half + i] = rope.amplitude * std::sin(angle);
      }
    });
  }
}

void Heads::keep(std::span<const int> rows) {
  for (Rows<float>& table : rotations_) table.keep(rows);
}

void Heads::rotate(const AttentionSpec& spec, int row, float* head) const {
  if (!spec.rope) return;
  const Rows<float>& table = rotations_[*spec.rope];
  const int half = table.width() / 2;
  const float* cosines = table[row];
  const float* sines = cosines + half;
  for (int i = 0; i < half; ++i) {
    const float first = head[i];
    const float second = head[half + i];
    head[i] = first * cosines[i] - second * sines[i];
    head[half + i] = second * cosines[i] + first * sines[i];
  }
}

void Heads::finish_queries(const Kernels& kernels, const AttentionSpec& spec,
                           const Weights& weights, int row, float* queries) const {
  const bool together = model_.qk_norm == HeadNorm::kAllHeads;
  if (together)
    weights.normalize(kernels, Role::kQueryNorm, std::span(queries, spec.query_width()));
  for (int head = 0; head < spec.heads; ++head, queries += query_stride(model_, spec)) {
    if (!together) weights.normalize(kernels, Role::kQueryNorm, std::span(queries, spec.head_dim));
    rotate(spec, row, queries);
  }
}

void Heads::finish(Machine& machine, int layer, const Weights& weights,
                   std::span<const Place> places, Rows<float>& qkv, Attention& cache) {
  const AttentionSpec& spec = model_.attention(layer);
  const int width = spec.kv_width();
  const int first_key = spec.heads * query_stride(model_, spec);
  if (spec.values_from_keys) copied_keys_.resize(qkv.count(), width);
  machine.for_rows(qkv.count(), [&](int row) {
    finish_queries(machine.kernels, spec, weights, row, qkv[row]);
    if (spec.cache_lender) return;
    float* keys = qkv[row] + first_key;
    float* values = spec.values_from_keys ? copied_keys_[row] : keys + width;
    if (spec.values_from_keys) std::copy_n(keys, width, values);
    weights.normalize(machine.kernels, Role::kKeyNorm, std::span(keys, width));
    for (int start = 0; start < width; start += spec.head_dim) {
      rotate(spec, row, keys + start);
      if (!model_.value_norm) continue;
      machine.kernels.normalize(values + start, spec.head_dim, ones_.data(), nullptr,
                                model_.norm_epsilon, values + start);
    }
    cache.store(layer, places[row], keys, values);
  });
}

}  // namespace corral::engine::cpu
