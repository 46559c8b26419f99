// The experts' kernels by themselves, on inputs whose routes no rounding can change.
#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <random>

#include "checks.h"
#include "inference/engine/agreement.h"
#include "inference/engine/cuda/matrix.h"
#include "inference/engine/random_weights.h"

namespace corral::test {
namespace {

// In sixteenths, so that experts tie. The last is every row's favourite, and the first nobody's.
std::vector<float> router_logits(const ExpertsSpec& spec, int rows) {
  std::minstd_rand random(rows);
  std::vector<float> logits(static_cast<std::size_t>(rows) * spec.count);
  for (std::size_t i = 0; i < logits.size(); ++i) {
    const auto expert = static_cast<int>(i % spec.count);
    const float drawn = static_cast<float>(random() % 64) / 16 - 2;
    logits[i] = expert == 0 ? -9 : expert == spec.count - 1 ? 3 : drawn;
  }
  return logits;
}

// Routes some rows on the GPU.
class Routed {
 public:
  Routed(const ExpertsSpec& spec, const std::vector<float>& logits,
         const std::vector<float>& bias = {}, const std::vector<float>& scales = {})
      : routing{spec, static_cast<int>(logits.size()) / spec.count} {
    routing.routes = routes_.reserve(routing.visit_count());
    routing.visits = visits_.reserve(routing.visit_count());
    routing.batches = batches_.reserve(routing.batch_count());
    cuda::route_rows({logits_.upload(logits), spec.count}, bias_.upload(bias),
                     scales_.upload(scales), routing);
  }

  [[nodiscard]] std::vector<Route> routes() const {
    return cuda::copy_to_host(routing.routes, routing.visit_count());
  }

  // Counts the visits that are not in just one batch of their own expert, and the batches beyond
  // the fewest that could hold them. So an idle expert has none.
  [[nodiscard]] int misplaced() const {
    const std::vector<Route> chosen = routes();
    const std::vector<int> visits = cuda::copy_to_host(routing.visits, chosen.size());
    std::vector<int> seen(chosen.size());
    int batches = 0;
    for (const auto& batch : cuda::copy_to_host(routing.batches, routing.batch_count())) {
      batches += batch.count > 0;
      for (int i = batch.first; i < batch.first + std::min(batch.count, routing.batch_size());
           ++i) {
        seen.at(visits.at(i)) += chosen.at(visits.at(i)).expert == batch.expert;
      }
    }
    for (int expert = 0; expert < routing.spec.count; ++expert) {
      const auto own = static_cast<int>(std::ranges::count(chosen, expert, &Route::expert));
      batches -= cuda::divide_up(own, routing.batch_size());
    }
    return std::abs(batches) + static_cast<int>(std::ssize(seen) - std::ranges::count(seen, 1));
  }

  cuda::Routing routing;

 private:
  cuda::DeviceArray<float> logits_, bias_, scales_;
  cuda::DeviceArray<Route> routes_;
  cuda::DeviceArray<int> visits_;
  cuda::DeviceArray<cuda::ExpertBatch> batches_;
};

int wrong_routes(const ExpertsSpec& spec, int rows) {
  const auto vector_of = [&](bool is_present, const char* name) {
    const TensorSpec tensor{.name = name, .rows = 1, .cols = spec.count};
    return is_present ? read_stacked(RandomWeights(), {tensor}) : std::vector<float>();
  };
  const std::vector<float> bias = vector_of(spec.sigmoid, "bias");
  const std::vector<float> scales = vector_of(spec.own_norms, "scales");
  const std::vector<float> logits = router_logits(spec, rows);
  const Routed routed(spec, logits, bias, scales);
  const std::vector<Route> found = routed.routes();
  std::vector<Route> expected(found.size());
  for (std::size_t row = 0; row < static_cast<std::size_t>(rows); ++row) {
    route(spec, std::span(logits).subspan(row * spec.count, spec.count), bias, scales,
          std::span(expected).subspan(row * spec.chosen, spec.chosen));
  }
  int wrong = routed.misplaced();
  for (std::size_t i = 0; i < found.size(); ++i) {
    const bool is_near = std::abs(found[i].weight - expected[i].weight) < 1e-5F;
    wrong += found[i].expert != expected[i].expert || !is_near;
  }
  return wrong;
}

double experts_product_error(Quantization quantization, int rows, int outputs, int width) {
  const ExpertsSpec spec{.count = 5, .chosen = 2};
  const TensorSpec matrix{.name = "experts",
                          .role = Role::kExpertsIn,
                          .rows = spec.count * outputs,
                          .cols = width,
                          .quantizable = true};
  const UnevenWeights random;
  const std::vector<float> weights = read_stacked(random, {matrix});
  const std::vector<float> inputs =
      read_stacked(RandomWeights(), {{.name = "in", .rows = rows, .cols = width}});

  const cuda::Matrix loaded(cuda::HostWeights(random), {matrix}, {}, quantization, outputs);
  cuda::RowBuffer buffer;
  const cuda::PackedRows in = buffer.shape(Quantization::kNone, rows, width);
  cuda::DeviceArray<float> uploaded;
  cuda::pack_floats(uploaded.upload(inputs), width, rows, in);
  const Routed routed(spec, router_logits(spec, rows));
  const std::vector<Route> routes = routed.routes();
  const int stride = loaded.outputs / spec.count;
  const cuda::DeviceArray<float> sums(routes.size() * stride);
  cuda::multiply_experts(loaded.weights, stride, in, spec.chosen, routed.routing, sums.data());

  Outputs found;
  Outputs expected(routes.size());
  for (std::size_t visit = 0; visit < routes.size(); ++visit) {
    found.push_back(cuda::copy_to_host(sums.data() + visit * stride, outputs));
    const float* x = &inputs[visit / spec.chosen * width];
    for (std::size_t i = 0; i < found.back().size(); ++i) {
      const float* row = &weights[(routes[visit].expert * found.back().size() + i) * width];
      expected[visit].push_back(static_cast<float>(std::inner_product(x, x + width, row, 0.0)));
    }
  }
  return relative_error(found, expected);
}

}  // namespace

void check_experts(Checks& checks) {
  const std::map<std::string, ExpertsSpec> routers{
      {"2 of 8", {.count = 8, .chosen = 2}},
      {"10 of 512, not normalised", {.count = 512, .chosen = 10, .normalized = false}},
      {"8 of 128, with scales",
       {.count = 128, .chosen = 8, .logit_scale = 0.5F, .own_norms = true}},
      {"6 of 75, in groups",
       {.count = 75,
        .chosen = 6,
        .sigmoid = true,
        .groups = 5,
        .chosen_groups = 2,
        .scale = 2.5F}}};
  for (const auto& [name, spec] : routers) {
    checks.at_most("routes unlike the CPU's, to " + name, 0,
                   [&] { return wrong_routes(spec, 1) + wrong_routes(spec, 150); });
  }
  checks.at_most("routes that go nowhere, from logits that are not numbers", 0, [&] {
    const ExpertsSpec& spec = routers.at("6 of 75, in groups");
    return Routed(spec, std::vector(spec.count, std::nanf(""))).misplaced();
  });
  for (const Kind& kind : checks.kinds) {
    const auto check = [&](int rows, int outputs, int width) {
      const std::string shape =
          std::to_string(rows) + " x " + std::to_string(width) + " x " + std::to_string(outputs);
      checks.at_most("experts' products of " + shape + ": " + kind.name + " against the CPU",
                     kind.product_limit, [&] {
                       return experts_product_error(kind.quantization, rows, outputs, width);
                     });
    };
    check(11, 200, 1120);  // light, and each warp takes several runs of columns
    check(37, 300, 160);   // heavy, and the outputs take two blocks
  }
}

}  // namespace corral::test
