// Prints the float32 multiply-adds a second that one core can do with nothing to load or store.
#include <algorithm>
#include <chrono>
#include <cstdio>

#if defined(__AVX512F__)
constexpr int kLanes = 16;
#elif defined(__AVX__)
constexpr int kLanes = 8;
#else
constexpr int kLanes = 4;
#endif
using Floats = float __attribute__((vector_size(kLanes * sizeof(float))));

// Enough independent sums to hide the instruction's latency, and few enough to stay in registers.
constexpr int kSums = 12;
constexpr int kSteps = 20'000'000;
constexpr int kTrials = 10;

// Volatile, so that the compiler can neither work out the result nor drop it.
volatile float half = 0.5F;
volatile float result;

int main() {
  double best = 0;
  for (int trial = 0; trial < kTrials; ++trial) {
    const Floats factor = Floats{} + half;
    Floats sums[kSums];
    for (Floats& sum : sums) sum = Floats{} + half;
    const auto start = std::chrono::steady_clock::now();
    for (int step = 0; step < kSteps; ++step) {
      for (Floats& sum : sums) sum = sum * factor + factor;
    }
    for (const Floats& sum : sums) {
      for (int lane = 0; lane < kLanes; ++lane) result = sum[lane];
    }
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    best = std::max(best, 1.0 * kSteps * kSums * kLanes / elapsed.count());
  }
  std::printf("%.0f\n", best);
}
