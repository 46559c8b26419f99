// An adapter's changes, packed for the kernels. A product with one is the base's, plus B x (A x
// in).
#pragma once

#include <map>
#include <span>
#include <utility>
#include <vector>

#include "inference/engine/adapter.h"
#include "inference/engine/cpu/kernels.h"
#include "inference/engine/cpu/memory.h"

namespace corral::engine::cpu {

// All the changes to one matrix. Their A's are stacked, and so take one pass over the input.
class LowRank {
 public:
  // The factors are in bfloat16 if `compact`, else in float32.
  LowRank(const Kernels& kernels, std::span<const LowRankChange* const> changes, bool compact);

  [[nodiscard]] int rank() const { return rank_; }  // of all together

  // Fills in `count` columns of A x in, from column `first` on.
  void reduce(const Kernels& kernels, const Rows<float>& in, int first_row, int rows, int first,
              int count, Rows<float>& reduced) const;
  // Adds B x reduced to the outputs of one of the base's panels.
  void add_to_panel(const Kernels& kernels, int panel, const Rows<float>& reduced, int first_row,
                    int rows, Rows<float>& out) const;

 private:
  // B is in the base's panels, with zeros for the columns that it shares with its neighbours.
  struct Part {
    int first_rank = 0;
    int rank = 0;
    int first_panel = 0;
    int panels = 0;
    std::size_t offset = 0;  // of its first panel's first element
  };

  template <typename T>
  void pack(const LowRankChange& change, const Part& part);
  [[nodiscard]] std::byte* element(std::size_t index) const {
    return memory_.data() + index * (compact_ ? sizeof(Bfloat16) : sizeof(float));
  }

  int tile_;
  bool compact_;
  int inputs_;
  std::size_t row_length_;  // of A, in whole tiles
  int rank_ = 0;
  std::vector<Part> parts_;
  Region memory_;  // A, then each part's B
};

class CpuAdapter final : public Adapter {
 public:
  CpuAdapter(const Kernels& kernels, std::span<const LowRankChange> changes, bool compact);

  // Null if it leaves that matrix alone.
  [[nodiscard]] const LowRank* find(int layer, Role role) const;

 private:
  std::map<std::pair<int, Role>, LowRank> matrices_;
};

}  // namespace corral::engine::cpu
