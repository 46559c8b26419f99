// The CPU back end's buffers.
#pragma once

#include <hwy/aligned_allocator.h>

#include <algorithm>
#include <cstddef>
#include <memory>
#include <span>

namespace corral::engine::cpu {

constexpr int divide_up(int value, int unit) { return (value + unit - 1) / unit; }
constexpr int round_up(int value, int unit) { return divide_up(value, unit) * unit; }

// Zeroed, page-aligned memory that costs nothing until it is written. Copies share it.
class Region {
 public:
  Region() = default;
  // Huge pages are faster to read through, but are taken 2 MB at a time.
  Region(std::size_t bytes, bool huge_pages);

  [[nodiscard]] std::byte* data() const { return memory_.get(); }

 private:
  std::shared_ptr<std::byte> memory_;
};

// A matrix of activations that keeps its memory from step to step.
template <typename T>
class Rows {
 public:
  // Leaves the values undefined. Each row has room for a whole last tile, and the rows are an odd
  // number of cache lines apart, so that a column does not fall into one set of the L1 cache.
  void resize(int rows, int cols) {
    constexpr int kLine = 64 / sizeof(T);
    count_ = rows;
    width_ = cols;
    stride_ = round_up(cols, 2 * kLine) + kLine;
    if (values_.size() < rows * stride_) values_.resize(rows * stride_);
  }

  // Drops the other rows. `rows` is in rising order.
  void keep(std::span<const int> rows) {
    count_ = static_cast<int>(rows.size());
    for (int to = 0; to < count_; ++to) {
      if (rows[to] != to) std::copy_n((*this)[rows[to]], width_, (*this)[to]);
    }
  }

  [[nodiscard]] int count() const { return count_; }
  [[nodiscard]] int width() const { return width_; }
  std::span<T> row(int index) { return std::span((*this)[index], width_); }
  [[nodiscard]] std::size_t stride() const { return stride_; }
  T* operator[](int row) { return values_.data() + row * stride_; }
  const T* operator[](int row) const { return values_.data() + row * stride_; }

 private:
  hwy::AlignedVector<T> values_;
  int count_ = 0;
  int width_ = 0;
  std::size_t stride_ = 0;
};

inline void scale(std::span<float> values, float factor) {
  for (float& value : values) value *= factor;
}

inline void add_scaled(std::span<float> sum, const float* term, float factor) {
  for (float& value : sum) value += factor * *term++;
}

}  // namespace corral::engine::cpu
