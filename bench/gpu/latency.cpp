#include "latency.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <future>
#include <numeric>
#include <random>

namespace corral::bench {
namespace {

constexpr int kRoundsPerLoad = 2;
constexpr int kMostInFlight = 256;

double time_request_s(engine::Engine& engine, int vocab, const Workload& workload) {
  static std::atomic<unsigned> seeds = 0;
  std::mt19937 random(++seeds);
  engine::GenerateRequest request{.n = workload.candidates,
                                  .max_tokens = workload.reply_tokens,
                                  .sampling = {.top_k = 40},
                                  .ignore_eos = true};
  request.prompt.resize(workload.prompt_tokens);
  for (engine::TokenId& id : request.prompt) id = static_cast<engine::TokenId>(random() % vocab);

  int tokens = 0;
  const auto done = std::make_shared<std::promise<engine::Outcome>>();
  std::future<engine::Outcome> pending = done->get_future();
  const double start_s = now_s();
  engine.generate(
      request, [&](const engine::SampledToken&) { return ++tokens > 0; },
      [done](engine::Outcome outcome) { done->set_value(std::move(outcome)); });
  const engine::Outcome outcome = pending.get();
  if (outcome.error) throw Error(*outcome.error);
  if (outcome.cached_tokens > 0 || tokens != workload.candidates * workload.reply_tokens) {
    throw internal("A request did less work than was asked for.");
  }
  return now_s() - start_s;
}

Load measure_load(engine::Engine& engine, int vocab, const Workload& workload, int in_flight) {
  std::vector<double> seconds(static_cast<std::size_t>(in_flight) * kRoundsPerLoad);
  const double start_s = now_s();
  std::vector<std::future<void>> users(in_flight);
  for (std::size_t user = 0; user < users.size(); ++user) {
    users[user] = std::async(std::launch::async, [&, user] {
      for (int round = 0; round < kRoundsPerLoad; ++round) {
        seconds[user * kRoundsPerLoad + round] = time_request_s(engine, vocab, workload);
      }
    });
  }
  for (std::future<void>& user : users) user.get();

  const auto count = static_cast<double>(seconds.size());
  std::ranges::sort(seconds);
  const auto quantile = [&](double share) {
    const double position = share * (count - 1);
    const auto below = static_cast<std::size_t>(position);
    return std::lerp(seconds[below], seconds[below + 1], position - std::floor(position));
  };
  return {in_flight, count / (now_s() - start_s),
          std::accumulate(seconds.begin(), seconds.end(), 0.0) / count, quantile(0.5),
          quantile(0.9)};
}

}  // namespace

double now_s() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

std::vector<Load> sweep(engine::Engine& engine, int vocab, const Workload& workload) {
  constexpr std::array kStandardLoads{1, 3, 5, 6, 8, 10};
  time_request_s(engine, vocab, workload);  // CUDA loads a kernel when it is first used
  std::printf("batch_size  throughput  latency_mean  latency_p50  latency_p90\n");
  std::vector<Load> loads;
  const auto add = [&](int in_flight) {
    const Load& load = loads.emplace_back(measure_load(engine, vocab, workload, in_flight));
    std::printf("%10d  %10.2f  %12.3f  %11.3f  %11.3f\n", load.in_flight, load.throughput,
                load.mean_s, load.p50_s, load.p90_s);
    std::fflush(stdout);
  };
  for (const int in_flight : kStandardLoads) add(in_flight);
  while (loads.back().mean_s < workload.budget_s && loads.back().in_flight < kMostInFlight) {
    add(std::min(loads.back().in_flight * 3 / 2, kMostInFlight));
  }
  return loads;
}

std::optional<double> throughput_within(const std::vector<Load>& loads, double budget_s) {
  const auto above =
      std::ranges::find_if(loads, [&](auto& load) { return load.mean_s >= budget_s; });
  if (above == loads.begin() || above == loads.end()) return std::nullopt;
  const Load& below = *(above - 1);
  const double share = (budget_s - below.mean_s) / (above->mean_s - below.mean_s);
  return std::lerp(below.in_flight, above->in_flight, share) / budget_s;
}

}  // namespace corral::bench
