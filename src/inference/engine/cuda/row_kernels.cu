// What happens to a token between the products, with a block for each token.
#include "inference/engine/cuda/held_row.cuh"
#include "inference/engine/cuda/product_outputs.cuh"

namespace corral::engine::cuda {
namespace {

// Of bfloat16 or int8 rows.
__device__ float weight_at(const PackedRows& rows, int row, int column) {
  const std::size_t at = offset(row, rows.stride, column);
  if (rows.quantization != Quantization::kInt8)
    return widen(static_cast<Bfloat16*>(rows.values)[at]);
  return static_cast<float>(static_cast<std::int8_t*>(rows.values)[at]) *
         widen(rows.group_scales[at / kInt8Group]);
}

__global__ void __launch_bounds__(kMostThreads)
    embed_kernel(const Row* rows, PackedRows embedding, float scale, PackedRows positions,
                 Residual residual) {
  await_earlier_kernels();
  const Row row = rows[block_x()];
  for (int i = thread_index(); i < residual.stride; i += thread_count()) {
    float value = scale * weight_at(embedding, row.token, i);
    if (positions.values != nullptr) value += weight_at(positions, row.position, i);
    residual.values[offset(block_x(), residual.stride, i)] = value;
  }
}

// A warp for each layer of each row.
__global__ void __launch_bounds__(kLoneThreads)
    embed_layer_inputs_kernel(const Row* rows, PackedRows embedding, Product projected, int hidden,
                              NormWeights norm, LayerInputs out) {
  constexpr float kRootOfHalf = 0.7071067812F;
  await_earlier_kernels();
  const int layer = block_y() * kLoneWarps + warp_index();
  if (layer >= out.layers) return;
  const int first = layer * out.width;
  const auto width = static_cast<float>(out.width);
  const auto projection = [&](int i) {
    return output_at(projected, block_x(), first + i) * rsqrtf(static_cast<float>(hidden));
  };
  float squares = 0;
  for (int i = lane_index(); i < out.width; i += kLanes) squares += projection(i) * projection(i);
  const float inverse_spread = rsqrtf(reduce_lanes(squares, Sum()) / width + norm.epsilon);
  float* to = out.values + offset(offset(block_x(), out.layers, layer), out.stride);
  for (int i = lane_index(); i < out.width; i += kLanes) {
    const float own = weight_at(embedding, rows[block_x()].token, first + i) * sqrtf(width);
    to[i] = (projection(i) * inverse_spread * norm.weight[i] + own) * kRootOfHalf;
  }
}

template <int kHeld>
__global__ void __launch_bounds__(kMostThreads)
    add_update_kernel(Update update, Residual residual) {
  await_earlier_kernels();
  HeldRow<kHeld> row(residual.width,
                     [&](int column) { return outputs_from(update.product, block_x(), column); });
  if (update.norm.weight != nullptr) row.normalize(update.norm);
  const float layer_scale = update.layer_scale != nullptr ? *update.layer_scale : 1.0F;
  row.for_octets([&](const Octet& values, int column) {
    float* x = residual.values + offset(block_x(), residual.stride, column);
    auto sums = load<Octet>(x);
    add_octet(sums, values, update.scale);
#pragma unroll
    for (float& sum : sums.at) sum *= layer_scale;
    store(x, sums);
  });
}

template <int kHeld>
__global__ void __launch_bounds__(kMostThreads)
    normalize_kernel(Product update, Residual residual, const int* picked, NormWeights norm,
                     PackedRows out) {
  if (thread_index() == 0) prefetch(norm.weight, out.stride * static_cast<int>(sizeof(float)));
  await_earlier_kernels();
  const int token = picked != nullptr ? picked[block_x()] : block_x();
  float* x = residual.values + offset(token, residual.stride);
  HeldRow<kHeld> row(out.width, [&](int column) { return load<Octet>(x + column); });
  if (update.sums != nullptr) {
    row.for_octets([&](Octet& values, int column) {
      add_octet(values, outputs_from(update, token, column));
      store(x + column, values);
    });
  }
  row.normalize(norm);
  row.pack(out, block_x());
}

__device__ float fast_silu(float x) { return __fdividef(x, 1 + __expf(-x)); }

__device__ float tanh_gelu(float x) {
  constexpr float kRootOfTwoOverPi = 0.7978845608F;
  return x * (1 + tanhf(kRootOfTwoOverPi * (x + 0.044715F * x * x * x))) / 2;
}

template <int kHeld>
__global__ void __launch_bounds__(kMostThreads)
    activate_kernel(Product gates, Product ups, Activation activation, PackedRows out) {
  await_earlier_kernels();
  HeldRow<kHeld>(out.width, [&](int column) {
    Octet values = outputs_from(gates, block_x(), column);
#pragma unroll
    for (float& x : values.at) x = activation == Activation::kGelu ? tanh_gelu(x) : fast_silu(x);
    if (ups.sums == nullptr) return values;
    const Octet factors = outputs_from(ups, block_x(), column);
#pragma unroll
    for (int i = 0; i < kOctet; ++i) values.at[i] *= factors.at[i];
    return values;
  }).pack(out, block_x());
}

// What most models have, with fewer branches.
template <int kHeld, bool kIsBareFp8>
__global__ void __launch_bounds__(kMostThreads) gate_kernel(Product inner, PackedRows out) {
  await_earlier_kernels();
  HeldRow<kHeld>(out.width, [&](int column) {
    const Octet gates = outputs_from<kIsBareFp8>(inner, block_x(), column);
    Octet values = outputs_from<kIsBareFp8>(inner, block_x(), inner.stride / 2 + column);
#pragma unroll
    for (int i = 0; i < kOctet; ++i) values.at[i] *= fast_silu(gates.at[i]);
    return values;
  }).pack(out, block_x());
}

// The grid's y is a piece of the row.
__global__ void __launch_bounds__(kMostThreads)
    scale_and_cap_kernel(float* logits, int stride, float scale, float cap) {
  await_earlier_kernels();
  const int column = block_y() * thread_count() + thread_index();
  if (column >= stride) return;
  float& logit = logits[offset(block_x(), stride, column)];
  logit = cap > 0 ? cap * tanhf(logit * scale / cap) : logit * scale;
}

}  // namespace

void embed(const Row* rows, int count, const PackedRows& embedding, float scale,
           const PackedRows& positions, const Residual& residual) {
  launch<embed_kernel>(dim3(count), threads_for(residual.stride), rows, embedding, scale, positions,
                       residual);
}

void embed_layer_inputs(const Row* rows, int count, const PackedRows& embedding,
                        const Product& projected, int hidden, const NormWeights& norm,
                        const LayerInputs& out) {
  launch<embed_layer_inputs_kernel>(dim3(count, divide_up(out.layers, kLoneWarps)), kLoneThreads,
                                    rows, embedding, projected, hidden, norm, out);
}

void add_update(const Update& update, int count, const Residual& residual) {
  with_block_for(residual, [&](auto held, int threads) {
    launch<add_update_kernel<held()>>(dim3(count), threads, update, residual);
  });
}

void normalize(const Product& update, const Residual& residual, const int* picked, int count,
               const NormWeights& norm, const PackedRows& out) {
  with_block_for(out, [&](auto held, int threads) {
    launch<normalize_kernel<held()>>(dim3(count), threads, update, residual, picked, norm, out);
  });
}

void activate(const Product& gates, const Product& ups, int count, Activation activation,
              const PackedRows& out) {
  with_block_for(out, [&](auto held, int threads) {
    launch<activate_kernel<held()>>(dim3(count), threads, gates, ups, activation, out);
  });
}

void activate_halves(const Product& inner, int count, Activation activation,
                     const PackedRows& out) {
  if (activation != Activation::kSilu) {
    return activate(inner, columns_from(inner.stride / 2, inner), count, activation, out);
  }
  with_block_for(out, [&](auto held, int threads) {
    if (inner.token_scales != nullptr && inner.bias == nullptr) {
      launch<gate_kernel<held(), true>>(dim3(count), threads, inner, out);
    } else {
      launch<gate_kernel<held(), false>>(dim3(count), threads, inner, out);
    }
  });
}

void scale_and_cap(float* logits, int stride, int count, float scale, float cap) {
  const int threads = threads_for(stride);
  launch<scale_and_cap_kernel>(dim3(count, divide_up(stride, threads)), threads, logits, stride,
                               scale, cap);
}

}  // namespace corral::engine::cuda
