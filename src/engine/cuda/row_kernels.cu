// What happens to a token between the products, with a block for each token.
#include "engine/cuda/primitives.cuh"

namespace corral::engine::cuda {
namespace {

__global__ void __launch_bounds__(kMostThreads)
    embed_kernel(const Row* rows, PackedRows embedding, PackedRows positions, float* residual) {
  const Row row = rows[block_x()];
  for (int i = thread_index(); i < embedding.width; i += thread_count()) {
    float value = weight_at(embedding, row.token, i);
    if (positions.values != nullptr) value += weight_at(positions, row.position, i);
    residual[offset(block_x(), embedding.width, i)] = value;
  }
}

__global__ void __launch_bounds__(kMostThreads)
    add_product_kernel(Product update, int width, float* residual) {
  for (int i = thread_index(); i < width; i += thread_count()) {
    residual[offset(block_x(), width, i)] += output_at(update, block_x(), i);
  }
}

// Of what `value_at` gives for the columns of a row.
template <typename Value>
__device__ float row_mean(int width, Value value_at) {
  float sum = 0;
  for (int i = thread_index(); i < width; i += thread_count()) sum += value_at(i);
  return reduce_block(sum, Sum()) / static_cast<float>(width);
}

__global__ void __launch_bounds__(kMostThreads)
    normalize_kernel(const float* residual, const int* picked, NormWeights norm, PackedRows out) {
  const float* x = residual + offset(picked != nullptr ? picked[block_x()] : block_x(), out.width);
  const bool is_centred = norm.bias != nullptr;
  const float mean = is_centred ? row_mean(out.width, [&](int i) { return x[i]; }) : 0.0F;
  const float variance = row_mean(out.width, [&](int i) { return (x[i] - mean) * (x[i] - mean); });
  const float inverse_spread = rsqrtf(variance + norm.epsilon);
  pack_row(out, block_x(), [&](int i) {
    return (x[i] - mean) * inverse_spread * norm.weight[i] + (is_centred ? norm.bias[i] : 0.0F);
  });
}

__global__ void __launch_bounds__(kMostThreads)
    activate_kernel(Product inner, Family family, PackedRows out) {
  pack_row(out, block_x(), [&](int i) {
    constexpr float kRootOfTwoOverPi = 0.7978845608F;
    const float x = output_at(inner, block_x(), i);
    if (family == Family::kGpt2) {
      return x * (1 + tanhf(kRootOfTwoOverPi * (x + 0.044715F * x * x * x))) / 2;
    }
    return x / (1 + expf(-x)) * output_at(inner, block_x(), out.width + i);
  });
}

}  // namespace

void embed(const Row* rows, int count, const PackedRows& embedding, const PackedRows& positions,
           float* residual) {
  launch(embed_kernel, dim3(count), threads_for(embedding.width), rows, embedding, positions,
         residual);
}

void add_product(const Product& update, int count, int width, float* residual) {
  launch(add_product_kernel, dim3(count), threads_for(width), update, width, residual);
}

void normalize(const float* residual, const int* picked, int count, const NormWeights& norm,
               const PackedRows& out) {
  launch(normalize_kernel, dim3(count), threads_for(out.width), residual, picked, norm, out);
}

void activate(const Product& inner, int count, Family family, const PackedRows& out) {
  launch(activate_kernel, dim3(count), threads_for(out.width), inner, family, out);
}

}  // namespace corral::engine::cuda
