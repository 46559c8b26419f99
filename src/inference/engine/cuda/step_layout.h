// A step as the flat lists that the kernels read.
#pragma once

#include <vector>

#include "inference/engine/backend.h"
#include "inference/engine/cuda/kernels.h"

namespace corral::engine::cuda {

// A row attends to its segment's own pages as part 0. The pages that its group shares are the
// further parts, in tasks that span the group's segments, so that they are read once for many.
struct StepLayout {
  std::vector<Row> rows;
  std::vector<PageId> pages;  // of each segment in turn
  std::vector<AttentionTask> tasks;
};

// All that a layout depends on, of a layer's attention.
struct AttentionPattern {
  int group_size = 1;  // the heads that share a key-value head
  int window = 0;

  bool operator==(const AttentionPattern&) const = default;
};

// Only the rows' parts and the tasks depend on the pattern. Tasks leave out the pages that a window
// hides from all their queries.
StepLayout lay_out(const Step& step, const AttentionPattern& pattern);

}  // namespace corral::engine::cuda
