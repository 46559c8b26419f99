// The fast back end and its kernels, against the slow and obvious ones.
#include <algorithm>
#include <cmath>
#include <limits>

#include "inference/engine/cpu/matrix.h"
#include "random_model.h"

namespace corral::engine::cpu {
namespace {

double relative_distance(const test::Table& found, const test::Table& expected) {
  double errors = 0;
  double squares = 0;
  for (std::size_t row = 0; row < expected.size(); ++row) {
    for (std::size_t i = 0; i < expected[row].size(); ++i) {
      errors += std::pow(found.at(row).at(i) - expected[row][i], 2);
      squares += std::pow(expected[row][i], 2);
    }
  }
  return std::sqrt(errors / squares);
}

TEST(CpuBackend, AgreesWithTheReference) {
  const test::Tokens tokens = test::random_tokens(150, 1);
  for (const auto& [name, model] : test::small_models()) {
    SCOPED_TRACE(name);
    const Architecture steady = test::with_every_expert(model);
    const test::Table exact = test::raw_outputs(*test::reference_backend(model), tokens, 150);
    const test::Table rounded = test::raw_outputs(*test::reference_backend(steady), tokens, 150);
    test::for_each_instruction_set([&] {
      for (const int step_tokens : {1, 7, 150}) {
        EXPECT_TRUE(test::all_near(
            test::raw_outputs(*test::cpu_backend(model), tokens, step_tokens), exact, 1e-4));
        // The weights are the same, so this is the rounding of the cache and the activations,
        // which random layers magnify.
        const bool has_8_bit_activations = best_kernels().int8_layout.inputs_together == 4;
        const auto found = test::raw_outputs(*test::cpu_backend(steady, true), tokens, step_tokens);
        EXPECT_LT(relative_distance(found, rounded), has_8_bit_activations ? 0.06 : 0.01);
      }
    });
  }
}

// The second block's weights are not finite, so any product with them would show.
class OneBadBlock : public test::RandomWeights {
 public:
  void read_floats(const TensorSpec& tensor, int first_row,
                   std::span<float> values) const override {
    RandomWeights::read_floats(tensor, first_row, values);
    if (tensor.name == "bad") std::ranges::fill(values, std::nanf(""));
  }
};

TEST(Matrix, EachRowMeetsOnlyItsOwnBlock) {
  const auto block = [](const char* name) {
    return TensorSpec{.name = name, .rows = 37, .cols = 9};
  };
  const TensorTable blocks = {block("first"), block("bad"), block("last")};
  Machine machine(2);
  Rows<float> in;
  in.resize(70, 9);
  for (int row = 0; row < in.count(); ++row)
    std::ranges::fill(in.row(row), static_cast<float>(row));
  Rows<float> out;
  const std::vector<BlockRows> batches = {{0, 0, 3}, {2, 3, 67}};
  Matrix(machine, OneBadBlock(), blocks, {}, false, 3).multiply(machine, batches, in, out);
  for (const auto& [index, first_row, rows] : batches) {
    Rows<float> alone;
    Matrix(machine, OneBadBlock(), {blocks[index]}, {}, false).multiply(machine, in, alone);
    for (int row = first_row; row < first_row + rows; ++row) {
      EXPECT_TRUE(std::ranges::equal(out.row(row), alone.row(row))) << row;
    }
  }
}

class ExtremeWeights : public test::RandomWeights {
 public:
  void read_int8(const TensorSpec&, int, std::span<std::int8_t> values,
                 std::span<Bfloat16> scales) const override {
    std::ranges::fill(values, -128);
    std::ranges::fill(scales, to_bfloat16(1));
  }
};

// The first row of a batch of `copies`.
std::vector<float> int8_product(const WeightReader& weights, const TensorSpec& tensor,
                                const std::vector<float>& input, int copies = 1) {
  Machine machine(1);
  Rows<float> in;
  Rows<float> out;
  in.resize(copies, tensor.cols);
  for (int row = 0; row < copies; ++row) std::ranges::copy(input, in[row]);
  Matrix(machine, weights, {tensor}, {}, true).multiply(machine, in, out);
  return {out[0], out[0] + tensor.rows};
}

const TensorSpec kWide{.name = "wide", .rows = 5, .cols = 4096, .quantizable = true};

TEST(Kernels, TheLargestInt8ProductsNeitherSaturateNorOverflow) {
  test::for_each_instruction_set([] {
    for (const int copies : {1, 8}) {
      const auto found = int8_product(ExtremeWeights(), kWide, std::vector(4096, -1.0F), copies);
      EXPECT_TRUE(test::all_near({found}, {std::vector(5, 4096 * 128.0F)}, 1));
    }
  });
}

TEST(Kernels, AnInt8ProductIsWithinOnePercentOfTheExactOne) {
  const TensorSpec tensor{.name = "tall", .rows = 70, .cols = 1120, .quantizable = true};
  std::vector<float> weights(tensor.size());
  test::RandomWeights().read_floats(tensor, 0, weights);
  std::vector<float> input(tensor.cols);
  std::vector<float> exact(tensor.rows);
  for (std::size_t i = 0; i < input.size(); ++i)
    input[i] = std::sin(static_cast<float>(i * i)) * (i % 500 == 7 ? 60.0F : 1.0F);
  for (std::size_t i = 0; i < weights.size(); ++i)
    exact[i / input.size()] += weights[i] * input[i % input.size()];
  test::for_each_instruction_set([&] {
    for (const int copies : {1, 20}) {
      const auto found = int8_product(test::RandomWeights(), tensor, input, copies);
      EXPECT_LT(relative_distance({found}, {exact}), 0.01);
    }
  });
}

TEST(Kernels, AnInputThatIsNotFiniteShowsInTheProduct) {
  test::for_each_instruction_set([] {
    for (const float bad : {std::nanf(""), std::numeric_limits<float>::infinity()}) {
      std::vector<float> input(4096, 1);
      input[77] = bad;
      EXPECT_FALSE(std::isfinite(int8_product(test::RandomWeights(), kWide, input).front()));
    }
  });
}

TEST(Kernels, AnInt8ProductHasTheSameBitsInAnyBatch) {
  std::vector<float> input(4096);
  for (std::size_t i = 0; i < input.size(); ++i) input[i] = std::sin(static_cast<float>(i));
  test::for_each_instruction_set([&] {
    const auto alone = int8_product(test::RandomWeights(), kWide, input);
    for (const int copies : {3, 8, 70}) {
      EXPECT_EQ(int8_product(test::RandomWeights(), kWide, input, copies), alone) << copies;
    }
  });
}

TEST(Kernels, AnOutlierDoesNotDrownTheRestOfItsRow) {
  test::for_each_instruction_set([] {
    std::vector<float> input(4096);
    input[9] = 1000;
    const auto outlier_alone = int8_product(test::RandomWeights(), kWide, input);
    std::ranges::fill(input, 1);
    input[9] = 0;
    const auto rest_alone = int8_product(test::RandomWeights(), kWide, input);
    input[9] = 1000;
    auto rest = int8_product(test::RandomWeights(), kWide, input);
    for (std::size_t i = 0; i < rest.size(); ++i) rest[i] -= outlier_alone[i];
    EXPECT_LT(relative_distance({rest}, {rest_alone}), 0.02);
  });
}

TEST(Kernels, ExponentialsHoldOverTheWholeRange) {
  test::for_each_instruction_set([] {
    std::vector<float> values = {0, -1e30F, -std::numeric_limits<float>::infinity()};
    for (int i = 0; i < 1000; ++i) values.push_back(-0.1F * static_cast<float>(i));
    std::vector<float> found = values;
    best_kernels().exponentiate(found.data(), static_cast<int>(found.size()));
    for (std::size_t i = 0; i < values.size(); ++i) {
      ASSERT_NEAR(found[i], std::exp(values[i]), 1e-5 * std::exp(values[i]) + 1e-19) << values[i];
    }
    std::vector<float> gate = {-1e9F, -200, 0, 200, 1e30F};
    best_kernels().silu(gate.data(), std::vector(5, 1.0F).data(), 5);
    EXPECT_TRUE(test::all_near({gate}, {{0, 0, 0, 200, 1e30F}}, 1e-6));
  });
}

}  // namespace
}  // namespace corral::engine::cpu
