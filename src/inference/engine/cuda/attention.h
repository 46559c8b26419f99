// What lies between the two products of each layer that has attention.
#pragma once

#include <vector>

#include "inference/engine/cuda/graphs.h"
#include "inference/engine/cuda/step_layout.h"
#include "inference/engine/cuda/weights.h"

namespace corral::engine::cuda {

class Attention {
 public:
  // Takes all that the largest step needs but its lists. `model` must outlive it.
  explicit Attention(const Architecture& model);

  // Uploads the step's lists, and adds their sizes to `key`. Returns whether they had to move.
  // The cache is [page][layer that has one].
  [[nodiscard]] bool begin(const Step& step, Bfloat16* cache, Graphs::Key& key);
  [[nodiscard]] const Row* rows() const { return lists_.front().rows.data(); }

  // Once in a step, before any layer.
  void queue_turns() const;
  void queue(int layer, const Weights& weights, const Product& qkv, const PackedRows& out) const;

 private:
  // For the layers of one pattern.
  struct Lists {
    AttentionPattern pattern;
    DeviceArray<Row> rows;
    DeviceArray<AttentionTask> tasks;
    int task_count = 0;
  };

  struct Rotation {
    DeviceArray<float> frequencies;
    DeviceArray<Turn> turns;
  };

  [[nodiscard]] HeadSteps steps_of(const AttentionSpec& spec, const Weights& weights) const;

  const Architecture& model_;
  std::vector<Lists> lists_;               // never empty
  std::vector<Rotation> rotations_;        // for each rope
  std::vector<std::size_t> cache_starts_;  // of each layer in a page, and then the page's size
  DeviceArray<PageId> pages_;
  DeviceArray<Bfloat16> queries_;
  DeviceArray<float> partials_, log_totals_, spreads_;
  Bfloat16* cache_ = nullptr;
  int row_count_ = 0;
};

}  // namespace corral::engine::cuda
