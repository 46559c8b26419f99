// Reading a product's outputs, which are its raw sums with their scales and bias.
#pragma once

#include "inference/engine/cuda/primitives.cuh"

namespace corral::engine::cuda {

// `first` is a multiple of kOctet. kIsBareFp8 promises scales and no bias, which leaves no branch
// to hold back the next read.
template <bool kIsBareFp8 = false>
__device__ Octet outputs_from(const Product& product, int token, int first) {
  const std::size_t at = offset(token, product.stride, first);
  Octet values;
  if (kIsBareFp8 || product.token_scales != nullptr) {
    values = widen(load<NarrowOctet>(static_cast<const Bfloat16*>(product.sums) + at));
    const auto scales = load<Octet>(product.output_scales + first);
#pragma unroll
    for (int i = 0; i < kOctet; ++i) values.at[i] *= product.token_scales[token] * scales.at[i];
  } else {
    values = load<Octet>(static_cast<const float*>(product.sums) + at);
  }
  if (!kIsBareFp8 && product.bias != nullptr) add_octet(values, load<Octet>(product.bias + first));
  return values;
}

__device__ inline float output_at(const Product& product, int token, int column) {
  const std::size_t at = offset(token, product.stride, column);
  const float value = product.token_scales != nullptr
                          ? widen(static_cast<const Bfloat16*>(product.sums)[at]) *
                                product.token_scales[token] * product.output_scales[column]
                          : static_cast<const float*>(product.sums)[at];
  return product.bias != nullptr ? value + product.bias[column] : value;
}

// The outputs from that column on.
inline Product columns_from(int first, Product product) {
  if (product.token_scales != nullptr) {
    product.sums = static_cast<const Bfloat16*>(product.sums) + first;
    product.output_scales += first;
  } else {
    product.sums = static_cast<const float*>(product.sums) + first;
  }
  if (product.bias != nullptr) product.bias += first;
  return product;
}

}  // namespace corral::engine::cuda
