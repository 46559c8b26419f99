// The tiny checkpoints that tools/make_reference_checkpoints.py wrote, and copies of them to
// change.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "base/files.h"
#include "base/json.h"
#include "inference/checkpoint/safetensors.h"
#include "inference/engine/harness.h"
#include "support/temp_dir.h"

namespace corral::test {

fs::path reference_dir(const std::string& name);

struct RawTensor {
  checkpoint::Dtype dtype = checkpoint::Dtype::kF32;
  checkpoint::Shape shape;
  std::string bytes;
};

using RawTensors = std::map<std::string, RawTensor>;

RawTensor filled(const checkpoint::Shape& shape, float value);

// A temporary copy, with a tokenizer.json: the quantizer copies that file and never parses it.
class ModelCopy {
 public:
  explicit ModelCopy(const std::string& name);

  [[nodiscard]] const fs::path& path() const { return folder_.path(); }
  // As a JSON merge patch: null removes a member.
  void patch(const Json& changes, const std::string& file = "config.json") const;
  void edit_tensors(const std::function<void(RawTensors&)>& edit,
                    const fs::path& file = "model.safetensors") const;

 private:
  TempDir folder_;
};

// The CPU back end's raw outputs for a folder.
Table outputs_of(const fs::path& folder, const Tokens& tokens, bool int8 = false);

}  // namespace corral::test
