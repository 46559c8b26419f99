#include "inference/engine/cpu/attention.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <type_traits>

namespace corral::engine::cpu {
namespace {

// A block's scores should stay in the L2 cache.
constexpr int kMaxBlockRows = 36;

std::size_t element_bytes(bool compact) { return compact ? sizeof(Bfloat16) : sizeof(float); }

std::uint64_t layer_bytes_per_token(const AttentionSpec& spec, int tile, bool compact) {
  return element_bytes(compact) * spec.kv_heads * (spec.head_dim + round_up(spec.head_dim, tile));
}

int heads_per_kv(const AttentionSpec& spec) { return spec.heads / spec.kv_heads; }

// Blocks within one group, small enough that every thread has a few.
std::vector<std::span<const Place>> split(const AttentionSpec& spec, std::span<const Place> places,
                                          int threads) {
  const int wanted = divide_up(3 * threads, spec.kv_heads);
  const std::size_t most = std::min(divide_up(static_cast<int>(places.size()), wanted),
                                    divide_up(kMaxBlockRows, heads_per_kv(spec)));
  std::vector<std::span<const Place>> blocks;
  while (!places.empty()) {
    std::size_t size = 1;
    while (size < std::min(most, places.size()) && places[size].group == places[0].group) ++size;
    blocks.push_back(places.first(size));
    places = places.subspan(size);
  }
  return blocks;
}

}  // namespace

Attention::Attention(const Architecture& model, CacheShape shape, bool compact)
    : model_(model),
      tile_(shape.page_tokens),
      compact_(compact),
      pages_(shape.pages),
      value_page_bytes_(element_bytes(compact) * tile_ * tile_),
      planes_(model.layers.size()) {
  std::size_t bytes = 0;
  for (int layer = 0; layer < model.layer_count(); ++layer) {
    const std::optional<AttentionSpec>& spec = model.layers[layer].attention;
    if (!spec) continue;
    if (spec->cache_lender) {
      planes_[layer] = planes_[*spec->cache_lender];
      continue;
    }
    planes_[layer] = {bytes, element_bytes(compact) * spec->head_dim * tile_,
                      divide_up(spec->head_dim, tile_)};
    bytes += layer_bytes_per_token(*spec, tile_, compact) * tile_ * pages_;
  }
  if (bytes > 0) memory_ = Region(bytes, false);
}

std::uint64_t Attention::bytes_per_token(const Architecture& model, int tile, bool compact) {
  std::uint64_t bytes = 0;
  for (int layer = 0; layer < model.layer_count(); ++layer) {
    if (!model.layers[layer].has_cache()) continue;
    bytes += layer_bytes_per_token(model.attention(layer), tile, compact);
  }
  return bytes;
}

std::byte* Attention::keys_of(int layer, int head, PageId page) const {
  const auto& [offset, key_page_bytes, value_tiles] = planes_[layer];
  const std::size_t head_bytes = pages_ * (key_page_bytes + value_tiles * value_page_bytes_);
  return memory_.data() + offset + head * head_bytes + page * key_page_bytes;
}

std::byte* Attention::values_of(int layer, int head, int tile, PageId page) const {
  return keys_of(layer, head, 0) + pages_ * planes_[layer].key_page_bytes +
         (tile * pages_ + page) * value_page_bytes_;
}

void Attention::copy_page(PageCopy copy) {
  for (int layer = 0; layer < model_.layer_count(); ++layer) {
    if (!model_.layers[layer].has_cache()) continue;
    for (int head = 0; head < model_.attention(layer).kv_heads; ++head) {
      std::memcpy(keys_of(layer, head, copy.to), keys_of(layer, head, copy.from),
                  planes_[layer].key_page_bytes);
      for (int tile = 0; tile < planes_[layer].value_tiles; ++tile) {
        std::memcpy(values_of(layer, head, tile, copy.to), values_of(layer, head, tile, copy.from),
                    value_page_bytes_);
      }
    }
  }
}

template <typename T>
void Attention::store_head(int layer, int head, const Place& place, const float* key,
                           const float* value) {
  const auto put = [tile = tile_](std::byte* panel, int input, int column, float x) {
    if constexpr (std::is_same_v<T, float>) {
      reinterpret_cast<T*>(panel)[input * tile + column] = x;
    } else {
      reinterpret_cast<T*>(panel)[input * tile + bfloat16_slot(column, tile)] = to_bfloat16(x);
    }
  };
  const PageId page = place.segment->pages[place.position / tile_];
  const int token = place.position % tile_;
  const int width = model_.attention(layer).head_dim;
  std::byte* keys = keys_of(layer, head, page);
  for (int i = 0; i < width; ++i) put(keys, i, token, key[i]);
  for (int tile = 0; tile < planes_[layer].value_tiles; ++tile) {
    std::byte* values = values_of(layer, head, tile, page);
    const int count = std::min(tile_, width - tile * tile_);
    for (int i = 0; i < count; ++i) put(values, token, i, *value++);
  }
}

void Attention::store(int layer, const Place& place, const float* keys, const float* values) {
  const AttentionSpec& spec = model_.attention(layer);
  for (int head = 0; head < spec.kv_heads; ++head, keys += spec.head_dim, values += spec.head_dim) {
    if (compact_) {
      store_head<Bfloat16>(layer, head, place, keys, values);
    } else {
      store_head<float>(layer, head, place, keys, values);
    }
  }
}

// First the shared pages with every row, then each segment's own pages with its rows. A run starts
// at the first page that one of its rows can see.
void Attention::find_runs(const AttentionSpec& spec, std::span<const Place> places,
                          std::vector<Run>& runs) const {
  const int heads = heads_per_kv(spec);
  const int shared_pages = places.front().group->shared_pages;
  const int count = static_cast<int>(places.size());
  const int earliest = std::ranges::min(places, {}, &Place::position).position;
  const int first_shared = std::min(spec.first_seen(earliest) / tile_, shared_pages);
  runs.assign(1, {0, count * heads, &places.front().segment->pages[first_shared],
                  first_shared * tile_, shared_pages * tile_});
  for (int i = 0; i < count; ++i) {
    if (i == 0 || places[i].segment != places[i - 1].segment) {
      const int first = std::max(spec.first_seen(places[i].position) / tile_, shared_pages);
      runs.push_back({i * heads, 0, &places[i].segment->pages[first], first * tile_});
    }
    runs.back().rows += heads;
    runs.back().end = places[i].position + 1;
  }
}

// Turns scores, whose first column is position `origin`, into weights and their sums.
void Attention::weigh(const Kernels& kernels, const AttentionSpec& spec,
                      std::span<const Place> places, int origin, Scratch& scratch) const {
  for (const Run& run : std::span(scratch.runs).subspan(1)) {
    for (int row = run.first_row; row < run.first_row + run.rows; ++row) {
      const int position = places[row / heads_per_kv(spec)].position;
      const int first = spec.first_seen(position);
      const int count = position + 1 - first;
      float* seen = scratch.scores[row] + (first - origin);
      if (model_.attention_cap > 0) kernels.cap(seen, count, model_.attention_cap);
      scratch.sums[row] = kernels.exponentiate(seen, count);
      std::fill(scratch.scores[row], seen, 0.0F);
      std::fill(seen + count, scratch.scores[row] + (run.end - origin), 0.0F);
    }
  }
}

// From scratch.queries to scratch.mixed, which is still to be divided by scratch.sums.
void Attention::attend_block(const Kernels& kernels, int layer, int head,
                             std::span<const Place> places, Scratch& scratch) const {
  auto& [queries, scores, mixed, sums, runs] = scratch;
  const AttentionSpec& spec = model_.attention(layer);
  const auto multiply = compact_ ? kernels.multiply_bfloat16 : kernels.multiply_float;
  find_runs(spec, places, runs);
  const int origin = runs.front().begin;
  scores.resize(queries.count(), std::ranges::max(runs, {}, &Run::end).end - origin);
  mixed.resize(queries.count(), spec.head_dim);
  sums.resize(queries.count());

  for (const Run& run : runs) {
    const PageId* page = run.pages;
    for (int position = run.begin; position < run.end; position += tile_) {
      multiply({.in = queries[run.first_row],
                .in_stride = queries.stride(),
                .rows = run.rows,
                .depth = spec.head_dim,
                .panel = keys_of(layer, head, *page++),
                .out = scores[run.first_row] + (position - origin),
                .out_stride = scores.stride()});
    }
  }
  weigh(kernels, spec, places, origin, scratch);
  for (const Run& run : runs) {
    for (int tile = 0, column = 0; tile < planes_[layer].value_tiles; ++tile, column += tile_) {
      multiply({.in = scores[run.first_row] + (run.begin - origin),
                .in_stride = scores.stride(),
                .rows = run.rows,
                .depth = run.end - run.begin,
                .panel = values_of(layer, head, tile, 0),
                .pieces = run.pages,
                .out = mixed[run.first_row] + column,
                .out_stride = mixed.stride(),
                .accumulate = &run != &runs.front()});
    }
  }
}

void Attention::attend(Machine& machine, int layer, std::span<const Place> places,
                       Rows<float>& queries, Rows<float>& out) {
  const AttentionSpec& spec = model_.attention(layer);
  out.resize(static_cast<int>(places.size()), spec.query_width());
  scratch_.resize(machine.pool.size());
  const auto blocks = split(spec, places, machine.pool.size());
  const int count = static_cast<int>(blocks.size());
  const int heads = heads_per_kv(spec);
  const int width = spec.head_dim;
  machine.pool.run(count * spec.kv_heads, [&](int task, int thread) {
    const int kv_head = task / count;
    const std::span<const Place> block = blocks[task % count];
    const int rows = static_cast<int>(block.size()) * heads;
    const auto token_of = [&](int row) {
      return static_cast<int>(block.data() - places.data()) + row / heads;
    };
    const auto head_of = [&](int row) -> std::ptrdiff_t { return kv_head * heads + row % heads; };
    const auto query_of = [&](int row) {
      return queries[token_of(row)] + head_of(row) * query_stride(model_, spec);
    };

    Scratch& scratch = scratch_[thread];
    scratch.queries.resize(rows, width);
    for (int row = 0; row < rows; ++row) {
      const float factor = model_.query_scale(spec, block[row / heads].position);
      std::transform(query_of(row), query_of(row) + width, scratch.queries[row],
                     [factor](float q) { return q * factor; });
    }
    attend_block(machine.kernels, layer, kv_head, block, scratch);
    for (int row = 0; row < rows; ++row) {
      float* mixed = scratch.mixed[row];
      if (model_.gated_attention) {
        float* gate = query_of(row) + width;
        machine.kernels.sigmoid(gate, mixed, width);
        mixed = gate;
      }
      std::transform(mixed, mixed + width, out[token_of(row)] + head_of(row) * width,
                     [share = 1 / scratch.sums[row]](float value) { return value * share; });
    }
  });
}

}  // namespace corral::engine::cpu
