// What a model's tensors are for, and what its checkpoints call them.
#pragma once

#include <map>
#include <string>
#include <vector>

namespace corral::engine {

// Where a checkpoint has several tensors for a role, their rows are stacked in the table's order.
enum class Role {
  kEmbedding,
  kPositions,
  kLayerEmbedding,   // every layer's input for a token, side by side
  kLayerProjection,  // the same from the token's main embedding
  kLayerProjectionNorm,
  kFinalNorm,
  kHead,

  kAttentionNorm,  // these two surround a recurrence too
  kPostAttentionNorm,
  kQkv,  // queries, then any keys, then any values
  kQueryNorm,
  kKeyNorm,
  kAttentionOut,

  kRecurrentIn,  // the convolution's channels, the output's gate, each head's strength, its step
  kConvolution,  // each channel's taps, the oldest input's first
  kLogDecay,
  kStepBias,
  kRecurrentNorm,
  kRecurrentOut,

  kMlpNorm,
  kMlpIn,  // the gate, if there is one, then the up projection
  kMlpOut,
  kMlpGate,
  kMlpOutNorm,
  kRouterNorm,
  kRouter,
  kChoiceBias,
  kExpertScales,
  kExpertsNorm,
  kExpertsIn,  // each expert's gate and up projection, one expert after another
  kExpertsOut,
  kExpertsOutNorm,
  kPostMlpNorm,

  kLayerInputGate,
  kLayerInputOut,
  kLayerInputNorm,
  kLayerScale,
};

// The defaults are transformers' names in most families; tensors.cpp has them.
struct TensorNames {
  std::string model = "model.";
  std::string layers = "layers.";
  // The modules that hold a role's tensors, where they differ from the default. One name for a role
  // of several parts means that they are one tensor. "{}" stands for an expert's number.
  std::map<Role, std::vector<std::string>> modules;
  std::string mlp_beside_experts = "mlp.";
  bool transposed = false;  // the layers' matrices are saved as [inputs][outputs]
};

}  // namespace corral::engine
