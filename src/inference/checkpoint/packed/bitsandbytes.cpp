// bitsandbytes' NF4 and FP4: a code picks one of 16 values, and a block of codes shares a scale.
// The matrix is one run of codes, two to a byte with the first in its high half, so a byte or a
// block may span two rows. With double quantization, the scales are 8-bit codes of the same kind.
#include <algorithm>

#include "base/fields.h"
#include "base/text.h"
#include "inference/checkpoint/packed/parts.h"

namespace corral::checkpoint::packed {
namespace {

constexpr int kMaxBlockSize = 1 << 16;

// A run of scaled codes, less the codes themselves.
struct Blocks {
  std::uint64_t size;
  StoredTensor code_values;
  StoredTensor scales;
};

// The first and the number of the blocks that hold some of a run's elements.
std::pair<std::uint64_t, std::size_t> blocks_over(const Blocks& blocks, std::uint64_t first,
                                                  std::size_t count) {
  return {first / blocks.size, pieces(first + count, blocks.size) - first / blocks.size};
}

// `scales` start with that of the block which holds element `first`.
void scale_blocks(const Blocks& blocks, const std::vector<float>& scales, std::uint64_t first,
                  std::span<float> values) {
  for (const float scale : scales) {
    const std::size_t count =
        std::min<std::uint64_t>(values.size(), blocks.size - first % blocks.size);
    for (float& value : values.first(count)) value *= scale;
    values = values.subspan(count);
    first += count;
  }
}

struct FourBitMatrix {
  std::uint64_t cols;
  StoredTensor bytes;
  Blocks blocks;
  std::optional<Blocks> nested;  // of the scales
  float nested_offset = 0;

  [[nodiscard]] std::vector<float> read_scales(std::uint64_t first, std::size_t count) const {
    if (!nested) return read_widened(blocks.scales, first, count);
    const std::vector<float> code_values = read_widened(nested->code_values, 0, 256);
    std::vector<float> scales;
    for (const std::uint8_t code : read_raw<std::uint8_t>(blocks.scales, first, count))
      scales.push_back(code_values[code]);
    const auto [first_block, block_count] = blocks_over(*nested, first, count);
    scale_blocks(*nested, read_widened(nested->scales, first_block, block_count), first, scales);
    for (float& scale : scales) scale += nested_offset;
    return scales;
  }

  void operator()(std::size_t first_row, std::span<float> values) const {
    const std::uint64_t first = first_row * cols;
    const std::size_t skipped = first % 2;
    const auto pairs = read_raw<std::uint8_t>(bytes, first / 2, pieces(skipped + values.size(), 2));
    const std::vector<float> code_values = read_widened(blocks.code_values, 0, 16);
    for (std::size_t i = skipped; i < skipped + values.size(); ++i)
      values[i - skipped] = code_values[i % 2 == 0 ? pairs[i / 2] >> 4 : pairs[i / 2] & 15];
    const auto [first_block, block_count] = blocks_over(blocks, first, values.size());
    scale_blocks(blocks, read_scales(first_block, block_count), first, values);
  }
};

// The settings are a tensor of bytes that spell JSON.
Json read_state(const Parts& parts, const StoredTensor& state) {
  constexpr std::uint64_t kMaxStateBytes = 4096;
  const std::uint64_t size = element_count(state.shape);
  if (state.dtype != Dtype::kU8 || size > kMaxStateBytes) throw parts.misfit(state);
  const std::vector<char> text = read_raw<char>(state, 0, size);
  return parse_json({text.data(), text.size()}, "The tensor " + excerpt(state.name));
}

}  // namespace

PackedMatrix claim_bitsandbytes(Parts& parts, const std::string& state_part) {
  const StoredTensor stored_state = parts.take(state_part);
  const Json json = read_state(parts, stored_state);
  Fields state(json, "the tensor " + excerpt(stored_state.name));
  const Shape shape = {parts.rows, parts.cols};
  state.require(state.take("shape") == Json(shape), "shape",
                to_string(shape) + ", as in config.json");

  FourBitMatrix matrix{.cols = parts.cols, .bytes = parts.take("weight")};
  // For sharded training, the same bytes may be stored as a wider type.
  if (element_count(matrix.bytes.shape) * byte_width(*matrix.bytes.dtype) !=
      pieces(element_count(shape), 2)) {
    throw parts.misfit(matrix.bytes);
  }
  matrix.bytes.dtype = Dtype::kU8;
  matrix.blocks.size = state.count("blocksize", kMaxBlockSize);
  matrix.blocks.code_values = parts.take_floats("weight.quant_map", {16});
  const std::uint64_t count = pieces(element_count(shape), matrix.blocks.size);
  if (!state.has("nested_blocksize")) {
    matrix.blocks.scales = parts.take_floats("weight.absmax", {count});
    return {matrix};
  }
  matrix.blocks.scales = parts.take("weight.absmax", Dtype::kU8, {count});
  const std::uint64_t nested_size = state.count("nested_blocksize", kMaxBlockSize);
  matrix.nested = {nested_size, parts.take_floats("weight.nested_quant_map", {256}),
                   parts.take_floats("weight.nested_absmax", {pieces(count, nested_size)})};
  state.require(state.take("nested_offset").is_number(), "nested_offset", "a number");
  matrix.nested_offset = state.number("nested_offset", 0);
  return {matrix};
}

}  // namespace corral::checkpoint::packed
