// A model folder's weights, matched one to one with its architecture's table.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "inference/checkpoint/config.h"
#include "inference/checkpoint/lora.h"
#include "inference/checkpoint/packed/packed.h"
#include "inference/checkpoint/safetensors.h"
#include "inference/engine/tensors.h"

namespace corral::checkpoint {

// Appended to an 8-bit tensor's name, gives its scales' name.
inline constexpr const char* kScaleSuffix = "_scale";

Shape shape_of(const engine::TensorSpec& tensor);

// Reads Hugging Face checkpoints and artifacts alike. Opening one reads only configs and headers,
// and refuses a tensor that is missing, misshapen or of no use.
class Checkpoint : public engine::WeightReader {
 public:
  // With an `adapter` folder, that LoRA is merged into whatever is read.
  explicit Checkpoint(const fs::path& folder, const fs::path& adapter = {});

  void read_floats(const engine::TensorSpec& tensor, int first_row,
                   std::span<float> values) const override;
  void read_int8(const engine::TensorSpec& tensor, int first_row, std::span<std::int8_t> values,
                 std::span<engine::Bfloat16> scales) const override;

  // A type that holds the tensor's values without loss.
  [[nodiscard]] Dtype float_dtype(const engine::TensorSpec& tensor) const;
  // A number of rows that is quick to read at once, and takes little memory.
  [[nodiscard]] int rows_per_read(const engine::TensorSpec& tensor) const;

  Json config_json;  // of the text model alone
  ModelConfig config;
  engine::TensorTable table;

 private:
  struct Source {
    std::optional<PackedMatrix> packed;  // in place of all the rest
    StoredTensor weights;
    bool transposed = false;
    // For 8-bit weights: one scale for each block, row by row.
    std::optional<StoredTensor> scales;
    int block_rows = 0;
    int block_cols = 0;
  };

  void open_adapter(const fs::path& folder, StoredTensors& unused);
  void settle_tied_head(StoredTensors& unused);
  Source claim(const engine::TensorSpec& tensor, StoredTensors& unused) const;
  void claim_scales(const engine::TensorSpec& tensor, Source& source, StoredTensors& unused) const;
  static void apply_scales(const Source& source, int first_row, int cols, std::span<float> values);

  std::map<std::string, Source> sources_;
  std::optional<Lora> lora_;
};

}  // namespace corral::checkpoint
