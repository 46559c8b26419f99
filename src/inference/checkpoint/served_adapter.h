// A LoRA adapter that runs beside its base, and is not merged into it.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "base/files.h"
#include "base/json.h"
#include "inference/engine/engine.h"

namespace corral::checkpoint {

inline constexpr int kMaxServedRank = 512;

struct AdapterSize {
  int rank = 0;
  std::uint64_t parameters = 0;
};

// From adapter_config.json and the header of the adapter's weights. Nothing unless it holds only
// the factors of layers' matrices, up to kMaxServedRank. Throws for a kind that Corral refuses.
std::optional<AdapterSize> plain_adapter_size(const Json& adapter_config, const Json& header);

// Whether the engine can change each matrix that the header names. `config` is the base's.
bool engine_serves_adapter(const Json& config, const Json& header);

// `base` is the folder that `engine` was loaded from, and `eos_ids` are the tokenizer's. Throws a
// kInvalid Error for an adapter that is broken, was made for another model, or must be merged.
std::shared_ptr<const engine::Adapter> load_adapter(engine::Engine& engine, const fs::path& base,
                                                    const fs::path& adapter,
                                                    std::vector<engine::TokenId> eos_ids);

// Writes the adapter's artifact: its own files, and the tokenizer's that it takes from its base. It
// needs none of the base's weights.
void copy_adapter(const fs::path& base, const fs::path& adapter, const fs::path& destination);

}  // namespace corral::checkpoint
