// Writes a model in transformers' own layout, with no quantization, into a folder that exists.
#pragma once

#include <string>
#include <vector>

#include "base/files.h"
#include "base/json.h"

namespace corral::checkpoint {

struct Label {
  std::string name;
  std::vector<float> weights;  // one for each element of the hidden state
};

// Writes the weights of `backbone`, a checkpoint or an artifact, with this head in place of its
// own. `settings` are added to its config.json.
void write_classifier(const fs::path& backbone, const std::vector<Label>& head,
                      const Json& settings, const fs::path& destination);

// The same with its own head. With an `adapter` folder, that LoRA is merged in.
void write_merged(const fs::path& source, const fs::path& adapter, const fs::path& destination);

}  // namespace corral::checkpoint
