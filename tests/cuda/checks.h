// What the parts of gpu_check share.
#pragma once

#include <cstdio>
#include <functional>
#include <string>
#include <vector>

#include "inference/engine/cuda/unchecked_backend.h"
#include "inference/engine/random_weights.h"

namespace corral::test {

using namespace engine;

struct Kind {
  Quantization quantization;
  const char* name;
  // Limits on the relative_error. The reference checkpoints have large weights, so that mistakes
  // show, and they magnify one product's rounding up to fifteen times.
  double product_limit;
  double checkpoint_limit;
};

class Checks {
 public:
  Checks() {
    const cuda::Card card = cuda::find_card();
    std::printf("Checking on: %s\n", card.name.c_str());
    if (card.has_fp8) kinds.push_back({Quantization::kFp8, "fp8", 0.06, 0.6});
    if (!card.has_fp8) std::printf("It has no FP8, so that is left out.\n");
  }

  // A check that throws fails, and the rest still run.
  void at_most(const std::string& name, double limit, const std::function<double()>& measure) {
    try {
      const double found = measure();
      std::printf("%-4s %-66s %.4f (at most %g)\n", found <= limit ? "ok" : "FAIL", name.c_str(),
                  found, limit);
      if (!(found <= limit)) ++failures;
    } catch (const std::exception& error) {
      std::printf("FAIL %s: %s\n", name.c_str(), error.what());
      ++failures;
    }
    std::fflush(stdout);
  }

  void refuses(const std::string& name, const char* words, const std::function<void()>& attempt) {
    at_most("refuses " + name, 0, [&] {
      try {
        attempt();
      } catch (const Error& error) {
        if (std::string_view(error.what()).find(words) == std::string_view::npos) throw;
        return 0;
      }
      throw internal("It was not refused.");
    });
  }

  std::vector<Kind> kinds{{Quantization::kNone, "bfloat16", 0.004, 0.04},
                          {Quantization::kInt8, "int8", 0.004, 0.15}};
  int failures = 0;
};

// Rows differ in size, so that one which gets another's scale shows.
class UnevenWeights : public RandomWeights {
 public:
  void read_floats(const TensorSpec& tensor, int first_row,
                   std::span<float> values) const override {
    RandomWeights::read_floats(tensor, first_row, values);
    for (std::size_t i = 0; i < values.size(); ++i)
      values[i] *= size_of(first_row + i / tensor.cols);
  }

  void read_int8(const TensorSpec& tensor, int first_row, std::span<std::int8_t> values,
                 std::span<Bfloat16> scales) const override {
    RandomWeights::read_int8(tensor, first_row, values, scales);
    for (std::size_t i = 0; i < scales.size(); ++i) {
      const float size = size_of(first_row + i * kInt8Group / tensor.cols);
      scales[i] = to_bfloat16(from_bfloat16(scales[i]) * size);
    }
  }

 private:
  static float size_of(std::size_t row) { return row % 7 < 3 ? 0.5F : 1; }
};

inline std::unique_ptr<Backend> on_device(const Architecture& model, const WeightReader& weights,
                                          Quantization quantization = Quantization::kNone) {
  const std::uint64_t cache_bytes = 4096 * cuda::cache_bytes_per_token(model);
  return cuda::make_unchecked_backend(model, cuda::HostWeights(weights),
                                      {quantization, cache_bytes});
}

// Of requests side by side, with a random adapter of each rank.
void check_agreement(Checks& checks, const std::string& name, const Architecture& model,
                     const Kind& kind, const std::vector<int>& ranks = {});

void check_adapters(Checks& checks, bool is_brief);
void check_experts(Checks& checks);
void check_models(Checks& checks, bool is_brief);
void check_refusals(Checks& checks);

}  // namespace corral::test
