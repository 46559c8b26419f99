// AWQ, GPTQ and compressed-tensors' pack-quantized. In each, a weight is (code - zero) x scale.
// A row's columns fall into groups that share a zero and a scale, and codes fill 32-bit words from
// the lowest bit up.
#include <algorithm>
#include <array>

#include "base/text.h"
#include "inference/checkpoint/packed/parts.h"

namespace corral::checkpoint::packed {
namespace {

using Word = std::uint32_t;
constexpr std::size_t kWordBits = 32;

struct Codes {
  std::size_t bits;

  [[nodiscard]] std::size_t per_word() const { return kWordBits / bits; }
  [[nodiscard]] std::uint64_t words_for(std::uint64_t count) const {
    return pieces(count, per_word());
  }
  [[nodiscard]] float at(Word word, std::size_t place) const {
    return static_cast<float>(word >> (place * bits) & ((1U << bits) - 1));
  }
  void unpack(const Word* words, std::span<float> codes) const {
    for (std::size_t done = 0; done < codes.size(); ++words) {
      for (std::size_t place = 0; place < per_word() && done < codes.size(); ++place)
        codes[done++] = at(*words, place);
    }
  }
};

// The width may differ from one matrix to the next, so it is found from the shape.
Codes codes_in(const Parts& parts, const std::string& part, int dimension) {
  for (const Codes codes : {Codes{4}, Codes{8}}) {
    if (codes.words_for(parts.cols) == parts.side(part, dimension)) return codes;
  }
  throw parts.misfit(parts.at(part));
}

// Which group each column is in. They are consecutive, unless a table says otherwise.
struct Groups {
  std::uint64_t count;
  std::uint64_t size;
  std::optional<StoredTensor> table;

  [[nodiscard]] std::vector<Word> of_columns(std::size_t cols) const {
    if (!table) {
      std::vector<Word> groups(cols);
      for (std::size_t col = 0; col < cols; ++col) groups[col] = col / size;
      return groups;
    }
    std::vector<Word> groups = read_raw<Word>(*table, 0, cols);
    if (std::ranges::max(groups) < count) return groups;
    throw invalid(concat("The tensor ", excerpt(table->name),
                         " names a group that has no scale, so the checkpoint is broken."));
  }
};

Groups even_groups(const Parts& parts, const SourceQuantization& settings) {
  const std::uint64_t size = settings.group_size > 0 ? settings.group_size : parts.cols;
  return {pieces(parts.cols, size), size, std::nullopt};
}

void widen_codes(std::span<float> row, const std::vector<Word>& groups,
                 const std::vector<float>& zeros, const float* scales) {
  for (std::size_t col = 0; col < row.size(); ++col)
    row[col] = (row[col] - zeros[groups[col]]) * scales[groups[col]];
}

// Some columns of a stored matrix, one after another.
template <typename T>
std::vector<T> read_columns(const StoredTensor& tensor, std::size_t first, std::size_t count,
                            std::vector<T> (*read)(const StoredTensor&, std::uint64_t,
                                                   std::size_t)) {
  const std::size_t height = tensor.shape[0];
  std::vector<T> columns(count * height);
  for (std::size_t row = 0; row < height; ++row) {
    const std::vector<T> part = read(tensor, row * tensor.shape[1] + first, count);
    for (std::size_t i = 0; i < count; ++i) columns[i * height + row] = part[i];
  }
  return columns;
}

// The words that hold some rows' codes, where a word holds those of consecutive rows.
class SharedWords {
 public:
  // The tensor is [words][anything] or, if `is_transposed`, [anything][words].
  SharedWords(const StoredTensor& tensor, bool is_transposed, Codes codes, std::size_t first_row,
              std::size_t rows)
      : codes_(codes), first_(first_row / codes.per_word()), width_(tensor.shape[!is_transposed]) {
    const std::size_t count = codes.words_for(first_row + rows) - first_;
    words_ = is_transposed ? read_columns(tensor, first_, count, read_raw<Word>)
                           : read_raw<Word>(tensor, first_ * width_, count * width_);
  }

  void add_to_each(Word term) {
    for (Word& word : words_) word += term;
  }

  // `place` is that of the row's code within a word.
  void unpack(std::size_t row, std::size_t place, std::span<float> codes) const {
    const Word* words = &words_[(row / codes_.per_word() - first_) * width_];
    for (std::size_t i = 0; i < width_; ++i) codes[i] = codes_.at(words[i], place);
  }

 private:
  Codes codes_;
  std::size_t first_;
  std::size_t width_;
  std::vector<Word> words_;
};

}  // namespace

PackedMatrix claim_awq(Parts& parts, const SourceQuantization& settings) {
  static constexpr Codes kCodes{4};
  // A word has its four even rows first.
  static constexpr std::array<std::size_t, 8> kPlaces = {0, 4, 1, 5, 2, 6, 3, 7};
  const Groups groups = even_groups(parts, settings);
  const std::uint64_t words = kCodes.words_for(parts.rows);
  const auto read = [groups, cols = parts.cols,
                     qweight = parts.take("qweight", Dtype::kI32, {parts.cols, words}),
                     qzeros = parts.take("qzeros", Dtype::kI32, {groups.count, words}),
                     stored_scales = parts.take_floats("scales", {groups.count, parts.rows})](
                        std::size_t first, std::span<float> values) {
    const std::size_t rows = values.size() / cols;
    const SharedWords weights(qweight, true, kCodes, first, rows);
    const SharedWords zero_words(qzeros, true, kCodes, first, rows);
    const std::vector<float> scales = read_columns(stored_scales, first, rows, read_widened);
    const std::vector<Word> group_of = groups.of_columns(cols);
    std::vector<float> zeros(groups.count);
    for (std::size_t i = 0; i < rows; ++i) {
      const std::span row = values.subspan(i * cols, cols);
      const std::size_t place = kPlaces[(first + i) % kPlaces.size()];
      weights.unpack(first + i, place, row);
      zero_words.unpack(first + i, place, zeros);
      widen_codes(row, group_of, zeros, &scales[i * groups.count]);
    }
  };
  return {read, true};
}

PackedMatrix claim_gptq(Parts& parts, const SourceQuantization& settings) {
  const Codes codes = codes_in(parts, "qweight", 0);
  Groups groups = even_groups(parts, settings);
  if (parts.find("g_idx") != nullptr) {
    groups.count = parts.side("scales", 0);
    if (groups.count > parts.cols) throw parts.misfit(parts.at("scales"));
    groups.table = parts.take("g_idx", Dtype::kI32, {parts.cols});
  }
  // Version 1 subtracts 1 from each zero. GPTQModel does so to a whole word, so that a zero of 0
  // borrows from the next.
  const bool is_v1 = settings.qweight == SourceQuantization::Qweight::kGptqV1;
  const Word ones = is_v1 ? ~Word{0} / ((1U << codes.bits) - 1) : 0;
  const std::uint64_t words = codes.words_for(parts.cols);
  const auto read =
      [codes, groups, ones, words, cols = parts.cols,
       qweight = parts.take("qweight", Dtype::kI32, {words, parts.rows}),
       qzeros = parts.take("qzeros", Dtype::kI32, {groups.count, codes.words_for(parts.rows)}),
       stored_scales = parts.take_floats("scales", {groups.count, parts.rows})](
          std::size_t first, std::span<float> values) {
        const std::size_t rows = values.size() / cols;
        const std::vector<Word> weights = read_columns(qweight, first, rows, read_raw<Word>);
        SharedWords zero_words(qzeros, true, codes, first, rows);
        zero_words.add_to_each(ones);
        const std::vector<float> scales = read_columns(stored_scales, first, rows, read_widened);
        const std::vector<Word> group_of = groups.of_columns(cols);
        std::vector<float> zeros(groups.count);
        for (std::size_t i = 0; i < rows; ++i) {
          const std::span row = values.subspan(i * cols, cols);
          codes.unpack(&weights[i * words], row);
          zero_words.unpack(first + i, (first + i) % codes.per_word(), zeros);
          widen_codes(row, group_of, zeros, &scales[i * groups.count]);
        }
      };
  return {read, true};
}

PackedMatrix claim_pack_quantized(Parts& parts) {
  const Codes codes = codes_in(parts, "weight_packed", 1);
  Groups groups{.count = parts.side("weight_scale", 1), .size = 0, .table = std::nullopt};
  if (parts.cols % groups.count != 0) throw parts.misfit(parts.at("weight_scale"));
  groups.size = parts.cols / groups.count;
  if (parts.find("weight_g_idx") != nullptr)
    groups.table = parts.take("weight_g_idx", Dtype::kI32, {parts.cols});
  std::optional<StoredTensor> zero_points;
  if (parts.find("weight_zero_point") != nullptr) {
    zero_points =
        parts.take("weight_zero_point", Dtype::kI32, {codes.words_for(parts.rows), groups.count});
  }
  // Without this, 4-bit codes of twice as many columns would pass for 8-bit ones.
  if (const StoredTensor shape = parts.take("weight_shape");
      shape.shape != Shape{2} ||
      read_widened(shape, 0, 2) !=
          std::vector{static_cast<float>(parts.rows), static_cast<float>(parts.cols)}) {
    throw invalid(concat("The tensor ", excerpt(shape.name), " does not hold ",
                         to_string({parts.rows, parts.cols}), ", the shape in config.json."));
  }
  const std::uint64_t words = codes.words_for(parts.cols);
  return {[codes, groups, zero_points, words, cols = parts.cols,
           stored = parts.take("weight_packed", Dtype::kI32, {parts.rows, words}),
           stored_scales = parts.take_floats("weight_scale", {parts.rows, groups.count})](
              std::size_t first, std::span<float> values) {
    const std::size_t rows = values.size() / cols;
    const std::vector<Word> weights = read_raw<Word>(stored, first * words, rows * words);
    const std::vector<float> scales =
        read_widened(stored_scales, first * groups.count, rows * groups.count);
    const std::vector<Word> group_of = groups.of_columns(cols);
    std::optional<SharedWords> zero_words;
    if (zero_points) zero_words.emplace(*zero_points, false, codes, first, rows);
    std::vector<float> zeros(groups.count, static_cast<float>(1U << (codes.bits - 1)));
    for (std::size_t i = 0; i < rows; ++i) {
      const std::span row = values.subspan(i * cols, cols);
      codes.unpack(&weights[i * words], row);
      if (zero_words) zero_words->unpack(first + i, (first + i) % codes.per_word(), zeros);
      widen_codes(row, group_of, zeros, &scales[i * groups.count]);
    }
  }};
}

}  // namespace corral::checkpoint::packed
