// What the kernels compute. Every pointer here is to device memory, and each function only queues
// its work. A count of rows, tasks or draws is never 0.
#pragma once

#include <algorithm>
#include <cstddef>

#include "inference/engine/backend.h"
#include "inference/engine/cuda/footprint.h"
#include "inference/engine/routing.h"
#include "inference/engine/sampling_rules.h"

namespace corral::engine::cuda {

// Rows, vectors and a product's outputs are all padded to this with zeros. It gives FP8 the 16
// bytes that cuBLASLt demands, and leaves int8's groups unpadded.
inline constexpr int kWidthMultiple = kInt8Group;

// One side of a product: a matrix with a row for each output, or activations with one for each
// token.
struct PackedRows {
  Quantization quantization = Quantization::kNone;
  int width = 0;
  int stride = 0;  // with zeros after `width`
  void* values = nullptr;
  float* row_scales = nullptr;       // for FP8
  Bfloat16* group_scales = nullptr;  // for int8
};

// A product's raw sums: bfloat16 if they are of FP8 and so have scales, else float32. The kernel
// that reads them applies those of the rest that are not null.
struct Product {
  const void* sums = nullptr;
  int stride = 0;
  const float* token_scales = nullptr;
  const float* output_scales = nullptr;
  const float* bias = nullptr;
};

// What each layer adds to, with a row for each token.
struct Residual {
  float* values = nullptr;
  int width = 0;
  int stride = 0;  // with zeros after `width`
};

// A layer norm if it has a bias, else an RMS norm. With no weight there is no norm.
struct NormWeights {
  const float* weight = nullptr;
  const float* bias = nullptr;
  float epsilon = 0;
};

// One token of a step.
struct Row {
  TokenId token = 0;
  int position = 0;
  PageId page = 0;  // that takes its key and value
  int first_part = 0;
  int parts = 0;  // in which its attention is computed
};

// matrix_kernels.cu

// To bfloat16 or FP8, from rows of `out.width` floats that start `stride` apart.
void pack_floats(const float* values, int stride, int rows, const PackedRows& out);
// From int8 to bfloat16.
void widen_int8(const PackedRows& in, int rows, const PackedRows& out);
// sums[token][output], from int8 weights and bfloat16 activations.
void multiply_int8(const PackedRows& weights, int outputs, const PackedRows& in, int tokens,
                   float* sums);

// row_kernels.cu

// The residual becomes (residual + scale x norm(product)) x *layer_scale, if that is not null.
struct Update {
  Product product;
  NormWeights norm;
  float scale = 1;
  const float* layer_scale = nullptr;
};

// What each layer reads of the second embedding, and of the main one's projection.
struct LayerInputs {
  float* values = nullptr;  // [row][layer][stride]
  int layers = 0;
  int width = 0;
  int stride = 0;
};

// `positions` has null values if the model has none.
void embed(const Row* rows, int count, const PackedRows& embedding, float scale,
           const PackedRows& positions, const Residual& residual);
// `projected` is the product of rows that are `hidden` wide.
void embed_layer_inputs(const Row* rows, int count, const PackedRows& embedding,
                        const Product& projected, int hidden, const NormWeights& norm,
                        const LayerInputs& out);
void add_update(const Update& update, int count, const Residual& residual);
// Of the residual's rows that `picked` lists, or of its first ones if that is null. First adds the
// update to them, if it has sums. The norm has a weight.
void normalize(const Product& update, const Residual& residual, const int* picked, int count,
               const NormWeights& norm, const PackedRows& out);
// The activation of `gates`, times `ups` if that has sums.
void activate(const Product& gates, const Product& ups, int count, Activation activation,
              const PackedRows& out);
// The same, with the two as the halves of `inner`. Each half is padded by itself.
void activate_halves(const Product& inner, int count, Activation activation, const PackedRows& out);
// In place. A cap of 0 is none.
void scale_and_cap(float* logits, int stride, int count, float scale, float cap);

// head_kernels.cu and attention_kernels.cu

inline constexpr int kTaskQueries = 16;
inline constexpr int kTaskMultiple = 16;  // of a step's tasks; the spare ones have no queries
inline constexpr int kStepParts = 2 * kStepTokens;  // the most that a step's rows have in all

// A warp's work for one key-value head: some queries against a run of keys. Query q belongs to row
// q / group, and is member q % group of the heads that share the key-value head.
struct AttentionTask {
  int first_query = 0;
  int queries = 0;
  int page_table = 0;  // where the sequence's pages start in the step's list
  int first_key = 0;   // the start of a page, and no later than any of the queries
  int end_key = 0;     // the end of a page, or just after the last query
  int part = 0;
};

// One layer's attention in one step.
struct AttentionState {
  int heads = 0;
  int kv_heads = 0;
  int head_dim = 0;
  int padded_dim = 0;
  float scale = 1;
  float cap = 0;
  int window = 0;
  bool is_gated = false;  // in the product, each head's query is followed by its gate
  const Row* rows = nullptr;
  int row_count = 0;
  Bfloat16* cache = nullptr;  // the layer's share of page 0
  std::size_t page_stride = 0;
  Bfloat16* queries = nullptr;  // [key-value head][query][padded_dim]
  float* partials = nullptr;    // [part][head][padded_dim]
  float* log_totals = nullptr;  // [part][head]: log2 of the sum of a part's weights
};

struct alignas(8) Turn {
  float cosine, sine;
};

// What happens to the heads on their way from the product.
struct HeadSteps {
  const Turn* turns = nullptr;
  int pairs = 0;  // that are turned
  NormWeights query_norm, key_norm;
  // [row][2], if those norms cover all heads: room for the queries' and the keys' inverse spreads.
  float* spreads = nullptr;
  bool has_cache = true;  // else the product has only queries
  bool values_from_keys = false;
  bool value_norm = false;  // with the key norm's epsilon
  float query_growth = 0;
  int query_growth_period = 1;
};

// turns[row][pair], which are the same in every layer with that rope.
void make_turns(const Row* rows, int count, const float* frequencies, int pairs, float amplitude,
                Turn* turns);
// Normalises and rotates, then writes the queries to the state and the rest to the cache.
void store_heads(const Product& qkv, const HeadSteps& steps, const AttentionState& state);
void attend(const AttentionState& state, const AttentionTask* tasks, int count,
            const PageId* pages);
// Reads `qkv` only for the gates.
void merge_parts(const AttentionState& state, const Product& qkv, const PackedRows& out);

// expert_kernels.cu

// The most visits that one product shares an expert's weights among, in a light and a heavy step.
inline constexpr int kLightBatch = 8;
inline constexpr int kHeavyBatch = 32;

// Some of one expert's visits. Visit v is route v % chosen of row v / chosen.
struct ExpertBatch {
  int expert = 0;
  int first = 0;  // in Routing::visits
  int count = 0;  // 0 in a spare batch
};

// One layer's routes in one step. Its sizes depend only on the number of rows, so that a graph can
// replay it whichever experts are chosen.
struct Routing {
  ExpertsSpec spec;
  int rows = 0;
  Route* routes = nullptr;  // [row][chosen]
  int* visits = nullptr;    // by expert
  ExpertBatch* batches = nullptr;

  [[nodiscard]] int visit_count() const { return rows * spec.chosen; }
  [[nodiscard]] int batch_size() const {
    return visit_count() <= kLightBatch * spec.count ? kLightBatch : kHeavyBatch;
  }
  // The most that any routes can need.
  [[nodiscard]] int batch_count() const {
    return std::min(visit_count(), spec.count + visit_count() / batch_size());
  }
};

// The dense MLP beside the experts, if its product has sums. If `gate` has values, it counts by the
// sigmoid of that row's product with `in`. Both are bfloat16.
struct DenseBranch {
  Product product;
  NormWeights norm;
  PackedRows gate, in;
};

// As engine::route for each row, and then fills the visits and batches. `bias` and `scales` may be
// null. Logits that are not finite still choose experts that exist.
void route_rows(const Product& logits, const float* bias, const float* scales,
                const Routing& routing);
// sums[visit][output], from the visit's expert, which has `outputs` rows of `weights`, and row
// visit / visits_per_row of `in`, which is bfloat16. An expert with no visits is not read.
void multiply_experts(const PackedRows& weights, int outputs, const PackedRows& in,
                      int visits_per_row, const Routing& routing, float* sums);
// out = norm(the weighted sum of a row's visits) + the dense branch. Both have `out`'s stride.
void mix_experts(const float* sums, const Routing& routing, const NormWeights& norm,
                 const DenseBranch& dense, const Residual& out);

// recurrence_kernels.cu

// The rows of one segment.
struct SegmentRows {
  int first = 0;
  int count = 0;
  StateId state_in = kNoState;
  StateId state_out = kNoState;
};

struct alignas(8) DeltaGates {
  float decay, strength;
};

// One recurrent layer in one step.
struct RecurrentState {
  RecurrenceSpec spec;
  int channels = 0;
  int value_width = 0;
  int row_count = 0;
  int segment_count = 0;
  const SegmentRows* segments = nullptr;
  const int* segment_of_row = nullptr;
  // The layer's share of state 0: [value][key_dim], then the convolution's [taps - 1][channel].
  float* states = nullptr;
  std::size_t state_stride = 0;
  float* convolved = nullptr;  // [row][convolved_stride]: queries, keys and values
  int convolved_stride = 0;
  DeltaGates* gates = nullptr;  // [row][value head]
  float* read = nullptr;        // [row][value]: what the queries read from the states
};

struct RecurrentWeights {
  const float* convolution = nullptr;
  const float* log_decay = nullptr;
  const float* step_bias = nullptr;
  NormWeights norm;
};

// All that lies between the layer's two products. Leaves each segment's state in `state_out`.
void recur(const Product& projected, const RecurrentWeights& weights, const RecurrentState& state,
           const PackedRows& out);

// adapter_kernels.cu

inline constexpr int kRankMultiple = 16;  // each change's rank is padded to this, with zeros
inline constexpr int kMostStackedRanks = 4 * kHighestRank;  // a matrix has up to four parts
inline constexpr int kAdapterBatch = 32;

// The rows of B for kWidthMultiple outputs, with only the columns of the changes that reach them.
struct alignas(16) FactorTile {
  std::size_t first_value = 0;  // of [output][ranks]
  int first_rank = 0;
  int ranks = 0;
};

// An adapter's changes to one matrix, with their ranks side by side.
struct alignas(16) Factors {
  Bfloat16* values = nullptr;  // A as [ranks][the matrix's stride], and then the tiles'
  const FactorTile* tiles = nullptr;
  int ranks = 0;  // a multiple of kWidthMultiple, and 0 if the matrix is unchanged
};

// Up to kAdapterBatch rows of one adapter.
struct AdapterBatch {
  const Factors* factors = nullptr;  // for each matrix
  int first = 0;                     // in AdapterState::rows
  int count = 0;                     // 0 in a spare batch
};

// The adapters of one step.
struct AdapterState {
  const int* rows = nullptr;  // by adapter
  const AdapterBatch* batches = nullptr;
  int batch_count = 0;
  Bfloat16* reduced = nullptr;  // [row][reduced_stride]: room for the products with A
  int reduced_stride = 0;       // a multiple of kWidthMultiple, and at least any Factors::ranks
};

// As in a Product.
struct RawSums {
  void* values = nullptr;
  int stride = 0;
  const float* output_scales = nullptr;
};

// `matrix` picks one of each adapter's Factors, and `sums` are of that matrix's product with `in`.
// The rows that have no adapter are left alone.
void add_changes(const AdapterState& state, int matrix, const PackedRows& in, const RawSums& sums);

// sample_kernel.cu

struct DeviceDraw {
  SamplingParams params;
  double uniform = 0;
  int row = 0;  // of the logits
  int first_penalty = 0;
  int end_penalty = 0;
};

struct Logits {
  const float* values = nullptr;
  int stride = 0;
  int vocab = 0;
  int sampleable_ids = 0;
};

// `scratch` has `sampleable_ids` floats for each draw. Logits that are not finite give a
// log-probability that is not.
void draw_samples(const Logits& logits, const DeviceDraw* draws, int count,
                  const Penalty* penalties, float* scratch, Sample* samples);

}  // namespace corral::engine::cuda
