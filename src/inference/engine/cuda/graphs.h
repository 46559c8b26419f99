// Replays the kernels of a small step as one CUDA graph, which spares the host from starting each.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <type_traits>
#include <vector>

#include "inference/engine/cuda/device.h"

namespace corral::engine::cuda {

class Graphs {
 public:
  // All that the queued work's arguments depend on.
  using Key = std::vector<int>;

  // Calls `queue`, or replays what it queued for this key. The first call for a key is never
  // recorded, so it may allocate and load kernels; later ones must only queue work.
  void run(const Key& key, const std::function<void()>& queue);

  // For when memory that they point to has moved.
  void clear() { graphs_.clear(); }

 private:
  struct Destroy {
    void operator()(cudaGraphExec_t graph) const { cudaGraphExecDestroy(graph); }
  };
  using Graph = std::unique_ptr<std::remove_pointer_t<cudaGraphExec_t>, Destroy>;

  static Graph record(const std::function<void()>& queue);

  std::map<Key, Graph> graphs_;  // null for a key that was seen once
};

}  // namespace corral::engine::cuda
