// The key-value cache's memory, and attention over it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "inference/engine/backend.h"
#include "inference/engine/cpu/matrix.h"

namespace corral::engine::cpu {

// One token of a step.
struct Place {
  const PrefixGroup* group = nullptr;
  const Segment* segment = nullptr;
  int position = 0;

  [[nodiscard]] TokenId token() const { return segment->tokens[position - segment->position]; }
};

// From one head's query to the next in a row of kQkv's product.
inline int query_stride(const Architecture& model, const AttentionSpec& spec) {
  return spec.head_dim * (model.gated_attention ? 2 : 1);
}

// A page is one tile of tokens, so its keys are a panel as they lie, and its values a piece of one.
// The queries of all tokens and heads that read the same pages are the rows of one product.
class Attention {
 public:
  // The cache is in bfloat16 if `compact`, else in float32.
  Attention(const Architecture& model, CacheShape shape, bool compact);

  static std::uint64_t bytes_per_token(const Architecture& model, int tile, bool compact);

  void copy_page(PageCopy copy);
  void store(int layer, const Place& place, const float* keys, const float* values);
  // A row of `queries` starts with its heads' queries, and their gates are used up. Resizes `out`.
  void attend(Machine& machine, int layer, std::span<const Place> places, Rows<float>& queries,
              Rows<float>& out);

 private:
  // Query rows, for each token its heads, that all read `pages`: positions from `begin` to `end`.
  struct Run {
    int first_row = 0;
    int rows = 0;
    const PageId* pages = nullptr;
    int begin = 0;
    int end = 0;
  };

  struct Scratch {
    Rows<float> queries, scores, mixed;
    std::vector<float> sums;
    std::vector<Run> runs;
  };

  // Each layer and head has planes of its own, in which consecutive pages are adjacent: one of keys
  // [page][head_dim][token], and one of values [page][token][tile] for each tile of head_dim.
  struct Planes {
    std::size_t offset = 0;  // of the first head's
    std::size_t key_page_bytes = 0;
    int value_tiles = 0;
  };

  [[nodiscard]] std::byte* keys_of(int layer, int head, PageId page) const;
  [[nodiscard]] std::byte* values_of(int layer, int head, int tile, PageId page) const;

  template <typename T>
  void store_head(int layer, int head, const Place& place, const float* key, const float* value);
  void find_runs(const AttentionSpec& spec, std::span<const Place> places,
                 std::vector<Run>& runs) const;
  void weigh(const Kernels& kernels, const AttentionSpec& spec, std::span<const Place> places,
             int origin, Scratch& scratch) const;
  void attend_block(const Kernels& kernels, int layer, int head, std::span<const Place> places,
                    Scratch& scratch) const;

  const Architecture& model_;
  int tile_;
  bool compact_;
  std::size_t pages_;
  std::size_t value_page_bytes_;
  std::vector<Planes> planes_;  // for each layer; one that borrows its cache has the lender's
  Region memory_;
  std::vector<Scratch> scratch_;  // for each thread
};

}  // namespace corral::engine::cpu
