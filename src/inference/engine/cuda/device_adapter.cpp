#include "inference/engine/cuda/device_adapter.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <string>

#include "inference/engine/cuda/card_lock.h"

namespace corral::engine::cuda {
namespace {

// The changes to one matrix, and where their factors go.
class FactorLayout {
 public:
  FactorLayout(const Matrix& matrix, std::vector<const LowRankChange*> changes)
      : matrix_(matrix), changes_(std::move(changes)), tiles_(matrix.outputs / kWidthMultiple) {
    std::ranges::sort(changes_, {}, &LowRankChange::first_output);
    int end_output = 0;
    for (const LowRankChange* change : changes_) {
      if (change->first_output < end_output) throw internal("An adapter's changes overlap.");
      end_output = change->first_output + change->outputs;
      const int first_rank = ranks_;
      ranks_ += round_up(change->rank, kRankMultiple);
      for (int row = change->first_output; row < end_output; ++row) {
        FactorTile& tile = tiles_[matrix.place_of(row) / kWidthMultiple];
        if (tile.ranks == 0) tile.first_rank = first_rank;
        tile.ranks = ranks_ - tile.first_rank;
      }
    }
    ranks_ = round_up(ranks_, kWidthMultiple);
    if (ranks_ > kMostStackedRanks) {
      throw invalid("On a GPU, the ranks of an adapter's changes to one matrix may add up to " +
                    std::to_string(kMostStackedRanks) + ", and these make " +
                    std::to_string(ranks_) + ".");
    }
    values_ = static_cast<std::size_t>(ranks_) * matrix.weights.stride;
    for (FactorTile& tile : tiles_) {
      tile.first_value = values_;
      values_ += static_cast<std::size_t>(tile.ranks) * kWidthMultiple;
    }
  }

  [[nodiscard]] std::size_t bytes() const {
    return tiles_.size() * sizeof(FactorTile) + values_ * sizeof(Bfloat16);
  }

  Factors upload(std::byte* memory) const {
    auto* tiles = reinterpret_cast<FactorTile*>(memory);
    auto* values = reinterpret_cast<Bfloat16*>(tiles + tiles_.size());
    copy_to_device<FactorTile>(tiles_, tiles);
    copy_to_device<Bfloat16>(read_values(), values);
    return {values, tiles, ranks_};
  }

 private:
  static void narrow_factors(std::span<const float> from, Bfloat16* to) {
    for (const float value : from) {
      *to = to_bfloat16(value);
      if (!std::isfinite(value) || !std::isfinite(from_bfloat16(*to++)))
        throw invalid("The adapter has a weight that is not a finite number in bfloat16.");
    }
  }

  [[nodiscard]] std::vector<Bfloat16> read_values() const {
    std::vector<Bfloat16> values(values_);
    std::size_t first_rank = 0;
    for (const LowRankChange* change : changes_) {
      const std::size_t rank = change->rank;
      const std::size_t inputs = change->inputs;
      std::vector<float> a(rank * inputs);
      std::vector<float> b(rank * change->outputs);
      change->read(a, b);
      for (std::size_t i = 0; i < rank; ++i) {
        narrow_factors(std::span(a).subspan(i * inputs, inputs),
                       &values[(first_rank + i) * matrix_.weights.stride]);
      }
      for (int i = 0; i < change->outputs; ++i) {
        const std::size_t place = matrix_.place_of(change->first_output + i);
        const FactorTile& tile = tiles_[place / kWidthMultiple];
        const std::size_t row = tile.first_value + place % kWidthMultiple * tile.ranks;
        narrow_factors(std::span(b).subspan(i * rank, rank),
                       &values[row + first_rank - tile.first_rank]);
      }
      first_rank += round_up(change->rank, kRankMultiple);
    }
    return values;
  }

  const Matrix& matrix_;
  std::vector<const LowRankChange*> changes_;
  std::vector<FactorTile> tiles_;
  int ranks_ = 0;
  std::size_t values_ = 0;
};

void require_fit(std::span<const Weights> layers, const LowRankChange& change) {
  if (change.rank > kHighestRank) {
    throw invalid("On a GPU an adapter's rank may be at most " + std::to_string(kHighestRank) +
                  ", and this one's is " + std::to_string(change.rank) + ".");
  }
  if (change.layer >= 0 && change.layer < std::ssize(layers) && change.rank > 0) {
    const Matrix& matrix = layers[change.layer].matrix(change.role);
    if (change.inputs == matrix.weights.width && change.first_output >= 0 && change.outputs > 0 &&
        change.outputs <= matrix.stacked_rows - change.first_output) {
      return;
    }
  }
  throw internal("An adapter's change does not fit the model.");
}

// By the index of the matrix's Factors.
std::map<int, FactorLayout> lay_out_factors(std::span<const Weights> layers,
                                            std::span<const LowRankChange> changes) {
  std::map<int, std::vector<const LowRankChange*>> by_matrix;
  for (const LowRankChange& change : changes) {
    require_fit(layers, change);
    by_matrix[change.layer * kAdaptedRoles + adapted_role_index(change.role)].push_back(&change);
  }
  std::map<int, FactorLayout> layouts;
  for (const auto& [index, own] : by_matrix) {
    layouts.try_emplace(index, layers[own.front()->layer].matrix(own.front()->role), own);
  }
  return layouts;
}

void* allocate_for_adapter(std::uint64_t bytes, std::uint64_t spare_bytes) {
  const CardLock lock;
  const std::uint64_t free_bytes = device_memory().free_bytes;
  if (bytes + spare_bytes > free_bytes) {
    throw unavailable("The adapter needs " + in_megabytes(bytes) + " of GPU memory, and only " +
                      in_megabytes(free_bytes - std::min(free_bytes, spare_bytes)) +
                      " can be spared; unload another, or give the worker a smaller cache.");
  }
  return allocate_on_device(bytes);
}

}  // namespace

int adapted_role_index(Role role) {
  using enum Role;
  constexpr std::array<Role, kAdaptedRoles> kRoles{kQkv,          kAttentionOut, kRecurrentIn,
                                                   kRecurrentOut, kMlpIn,        kMlpOut};
  static_assert(std::ranges::all_of(kRoles, takes_adapters));
  const auto index = static_cast<int>(std::ranges::find(kRoles, role) - kRoles.begin());
  if (index == kAdaptedRoles) throw internal("An adapter changes a matrix that takes none.");
  return index;
}

DeviceAdapter::DeviceAdapter(std::span<const Weights> layers,
                             std::span<const LowRankChange> changes, std::uint64_t spare_bytes) {
  static_assert(sizeof(Factors) % 16 == 0 && sizeof(FactorTile) % 16 == 0, "values stay aligned");
  const std::map<int, FactorLayout> layouts = lay_out_factors(layers, changes);
  std::vector<Factors> table(layers.size() * kAdaptedRoles);
  std::size_t bytes = table.size() * sizeof(Factors);
  for (const auto& [index, layout] : layouts) bytes += layout.bytes();
  memory_.reset(allocate_for_adapter(bytes, spare_bytes));

  std::byte* next = static_cast<std::byte*>(memory_.get()) + table.size() * sizeof(Factors);
  for (const auto& [index, layout] : layouts) {
    table[index] = layout.upload(next);
    next += layout.bytes();
    roles_ |= 1U << index % kAdaptedRoles;
    most_ranks_ = std::max(most_ranks_, table[index].ranks);
  }
  copy_to_device<Factors>(table, static_cast<Factors*>(memory_.get()));
  // Steps run on another thread's stream, which does not wait for this one.
  require_success(cudaStreamSynchronize(cudaStreamPerThread), "take an adapter");
}

void DeviceAdapter::Free::operator()(void* memory) const {
  const CardLock lock;
  cudaDeviceSynchronize();  // a step with no readouts returns while its kernels still run
  cudaFree(memory);
}

}  // namespace corral::engine::cuda
