// Prints the bytes a second that this many threads can read from memory, far beyond any cache.
#include <sys/mman.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <string>
#include <thread>
#include <vector>

using Line = std::uint64_t __attribute__((vector_size(64)));

constexpr std::size_t kLines = (std::size_t{1} << 30) / sizeof(Line);  // for each thread
constexpr int kTrials = 3;

volatile std::uint64_t result;

// Processors differ in how many places they read fastest at once.
void read_all(const Line* lines, std::size_t streams) {
  const std::size_t length = kLines / streams;
  Line sum{};
  for (std::size_t i = 0; i < length; ++i) {
    for (std::size_t stream = 0; stream < streams; ++stream) {
      // Staggered, or the streams would all meet in one set of the cache.
      const Line* line = lines + stream * (length - 5) + i;
      __builtin_prefetch(line + 32, 0, 2);
      sum += *line;
    }
  }
  result = sum[0] + sum[1] + sum[2] + sum[3] + sum[4] + sum[5] + sum[6] + sum[7];
}

int main(int count, char** words) {
  const std::size_t threads = count > 1 ? std::stoul(words[1]) : 1;
  const std::size_t bytes = threads * kLines * sizeof(Line);
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) return 1;
  madvise(memory, bytes, MADV_HUGEPAGE);
  auto* lines = static_cast<Line*>(memory);
  std::fill_n(lines, threads * kLines, Line{} + 1);
  double best = 0;
  for (int trial = 0; trial < kTrials; ++trial) {
    for (const std::size_t streams : {1, 2, 4, 8}) {
      const auto start = std::chrono::steady_clock::now();
      std::vector<std::jthread> readers;
      for (std::size_t i = 0; i < threads; ++i)
        readers.emplace_back(read_all, lines + i * kLines, streams);
      readers.clear();
      const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
      best = std::max(best, static_cast<double>(bytes) / elapsed.count());
    }
  }
  std::printf("%.0f\n", best);
}
