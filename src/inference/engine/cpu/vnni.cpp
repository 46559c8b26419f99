#include "inference/engine/cpu/vnni.h"

#ifdef __x86_64__
#include <immintrin.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>

#define CORRAL_VNNI [[gnu::target("avx512f,avx512bw,avx512dq,avx512vl,avx512vnni,fma")]]

// NOLINTBEGIN(portability-simd-intrinsics): this file is for one instruction set
namespace corral::engine::cpu::vnni {
namespace {

constexpr std::ptrdiff_t kVectorBytes = 64;
constexpr std::ptrdiff_t kColumns = 16;  // of one vector
constexpr std::ptrdiff_t kQuads = kInt8Group / kLayout.inputs_together;
constexpr std::ptrdiff_t kWeightGroupBytes = kLayout.group_bytes();
// A sum that starts at this number's bits ends as the bits of this number plus the sum, since a
// group's products stay within 2^22. That spares converting it.
constexpr float kBias = 0x1.8p23F;

// A quantized row is one of these for each group of inputs, then a count, then that many
// Remainders.
struct InputGroup {
  std::int32_t quads[kQuads];  // of signed bytes
  std::int32_t start;          // of its sums: kBias, less what the weights' offset will add
  float scale;
};

// What rounding took from a group. A few groups hold a row's outliers, and their coarse scales
// cause most of its error, so those are multiplied a second time.
struct Remainder {
  std::int32_t group;
  InputGroup inputs;
};

// A group has one if its squared scale is this many times the row's mean.
constexpr float kOutlierRatio = 8;
static_assert(sizeof(InputGroup) + sizeof(Remainder) / kOutlierRatio <= kQuantizedGroupBytes);

struct Pair {
  __m512 low, high;
};

CORRAL_VNNI inline Pair load_group(const float* in) {
  return {_mm512_loadu_ps(in), _mm512_loadu_ps(in + kColumns)};
}

// Leaves what it rounded off in `x`. The scale is NaN if a value is not finite.
CORRAL_VNNI inline void round_group(Pair& x, InputGroup& out) {
  const __m512i bits = _mm512_max_epu32(_mm512_castps_si512(_mm512_abs_ps(x.low)),
                                        _mm512_castps_si512(_mm512_abs_ps(x.high)));
  const auto largest = std::bit_cast<float>(_mm512_reduce_max_epu32(bits));
  const float scale = std::max(largest, 1e-15F) / 127;
  const __m512 inverse = _mm512_set1_ps(1 / scale);
  const __m512i low = _mm512_cvtps_epi32(x.low * inverse);
  const __m512i high = _mm512_cvtps_epi32(x.high * inverse);
  _mm_storeu_epi8(out.quads, _mm512_cvtsepi32_epi8(low));
  _mm_storeu_epi8(out.quads + kQuads / 2, _mm512_cvtsepi32_epi8(high));
  const auto sum = static_cast<std::uint32_t>(_mm512_reduce_add_epi32(_mm512_add_epi32(low, high)));
  out.start = static_cast<std::int32_t>(std::bit_cast<std::uint32_t>(kBias) - kLayout.offset * sum);
  out.scale = scale + largest * 0;
  x.low = _mm512_fnmadd_ps(_mm512_cvtepi32_ps(low), _mm512_set1_ps(scale), x.low);
  x.high = _mm512_fnmadd_ps(_mm512_cvtepi32_ps(high), _mm512_set1_ps(scale), x.high);
}

CORRAL_VNNI inline __m512 column_scales(const std::byte* weights, std::ptrdiff_t side) {
  const __m256i bits =
      _mm256_loadu_epi16(weights + 2 * kQuads * kVectorBytes + side * 2 * kColumns);
  return _mm512_castsi512_ps(_mm512_slli_epi32(_mm512_cvtepu16_epi32(bits), 16));
}

// Adds one group's products to `totals`, for rows that are `stride` bytes apart. The loops are
// unrolled by request, or GCC keeps the sums in memory.
template <int kRows>
CORRAL_VNNI [[gnu::always_inline]] inline void add_group(const std::byte* weights,
                                                         const std::byte* inputs,
                                                         std::size_t stride,
                                                         __m512 (&totals)[kRows][2]) {
  const auto row = [&](int r) { return reinterpret_cast<const InputGroup*>(inputs + r * stride); };
  __m512i sums[kRows][2];
#pragma GCC unroll 8
  for (int r = 0; r < kRows; ++r) sums[r][0] = sums[r][1] = _mm512_set1_epi32(row(r)->start);
#pragma GCC unroll 8
  for (std::ptrdiff_t quad = 0; quad < kQuads; ++quad) {
    const __m512i low = _mm512_load_si512(weights + 2 * quad * kVectorBytes);
    const __m512i high = _mm512_load_si512(weights + (2 * quad + 1) * kVectorBytes);
#pragma GCC unroll 8
    for (int r = 0; r < kRows; ++r) {
      const __m512i x = _mm512_set1_epi32(row(r)->quads[quad]);
      sums[r][0] = _mm512_dpbusd_epi32(sums[r][0], low, x);
      sums[r][1] = _mm512_dpbusd_epi32(sums[r][1], high, x);
      // Otherwise GCC reorders the group's additions, and runs out of registers.
      asm volatile("" : "+v"(sums[r][0]), "+v"(sums[r][1]));
    }
  }
  const __m512 scales[2] = {column_scales(weights, 0), column_scales(weights, 1)};
  const __m512 biases[2] = {scales[0] * kBias, scales[1] * kBias};  // exact, for bfloat16 scales
#pragma GCC unroll 8
  for (int r = 0; r < kRows; ++r) {
    const __m512 scale = _mm512_set1_ps(row(r)->scale);
#pragma GCC unroll 2
    for (int side = 0; side < 2; ++side) {
      const __m512 sum =
          _mm512_fmsub_ps(_mm512_castsi512_ps(sums[r][side]), scales[side], biases[side]);
      totals[r][side] = _mm512_fmadd_ps(sum, scale, totals[r][side]);
    }
  }
}

// Some cores read memory a third faster from several pages at once than from one. So each next
// block of kStreams pages is asked for across them: a line of each page, then the next line of
// each.
constexpr std::uintptr_t kStreams = 8;
constexpr std::uintptr_t kPageBytes = 4096;
constexpr std::uintptr_t kBlockBytes = kStreams * kPageBytes;
constexpr std::uintptr_t kRoundBytes = kStreams * kVectorBytes;

// Asks for the lines whose turn comes as the weights at `at` are used.
CORRAL_VNNI inline void read_across_pages(const std::byte* at) {
  const std::uintptr_t within = reinterpret_cast<std::uintptr_t>(at) % kBlockBytes;
  const std::byte* line = at - within + kBlockBytes + within / kRoundBytes * kVectorBytes;
#pragma GCC unroll 8
  for (std::uintptr_t page = 0; page < kStreams; ++page)
    _mm_prefetch(line + page * kPageBytes, _MM_HINT_T1);
}

CORRAL_VNNI inline void read_in_order(const std::byte* from) {
#pragma GCC unroll 8
  for (std::uintptr_t line = 0; line < kRoundBytes; line += kVectorBytes)
    _mm_prefetch(from + line, _MM_HINT_T0);
}

// How far ahead to read in order, or 0 to read across pages. AMD's Zen 5 is a seventh faster in
// order. Several tiles go over a chunk of weights, so for them it must reach into the next chunk.
std::uintptr_t lead_for(int tiles) {
  if (!__builtin_cpu_is("amd")) return 0;
  return tiles == 1 ? 2 * kPageBytes : kBlockBytes;
}

// Spreads the reading evenly over the arithmetic, however many tiles share the weights.
struct Lookahead {
  const std::byte* at;
  const std::byte* due;  // how far it should be by now
  std::ptrdiff_t pace;   // for each group of a tile
  std::uintptr_t lead;
};

CORRAL_VNNI void add_remainders(const Int8Product& p) {
  for (int row = 0; row < p.rows; ++row) {
    const std::byte* after = p.in + row * p.in_stride + p.groups * sizeof(InputGroup);
    const int count = *reinterpret_cast<const std::int32_t*>(after);
    if (count == 0) continue;
    const auto* remainders = reinterpret_cast<const Remainder*>(after + sizeof(std::int32_t));
    float* out = p.out + row * p.out_stride;
    __m512 totals[1][2] = {{_mm512_loadu_ps(out), _mm512_loadu_ps(out + kColumns)}};
    for (int i = 0; i < count; ++i) {
      add_group<1>(p.panel + remainders[i].group * kWeightGroupBytes,
                   reinterpret_cast<const std::byte*>(&remainders[i].inputs), 0, totals);
    }
    _mm512_storeu_ps(out, totals[0][0]);
    _mm512_storeu_ps(out + kColumns, totals[0][1]);
  }
}

// Adds the groups from `first` to `last` to the outputs, or starts them if `first` is 0.
template <int kRows>
CORRAL_VNNI [[gnu::noinline]] void byte_tile(const Int8Product& p, int first_row, int first,
                                             int last, Lookahead& ahead) {
  const std::size_t stride = p.in_stride;
  const std::byte* inputs = p.in + first_row * stride + first * sizeof(InputGroup);
  const std::byte* const end = p.panel + last * kWeightGroupBytes;
  float* const out = p.out + first_row * p.out_stride;
  const __mmask16 kept = first == 0 ? 0 : 0xffff;
  auto [at, due, pace, lead] = ahead;
  __m512 totals[kRows][2];
#pragma GCC unroll 8
  for (int r = 0; r < kRows; ++r) {
    totals[r][0] = _mm512_maskz_loadu_ps(kept, out + r * p.out_stride);
    totals[r][1] = _mm512_maskz_loadu_ps(kept, out + r * p.out_stride + kColumns);
  }
  // The next panel's outputs follow these, in more rows than the processor's prefetcher can track.
  for (int r = 0; first == 0 && r < kRows; ++r) {
    _mm_prefetch(out + r * p.out_stride + 2 * kColumns, _MM_HINT_T0);
    _mm_prefetch(out + r * p.out_stride + 3 * kColumns, _MM_HINT_T0);
  }
  for (const std::byte* weights = p.panel + first * kWeightGroupBytes; weights < end;
       weights += kWeightGroupBytes) {
    for (due += pace; at < due; at += kRoundBytes)
      lead == 0 ? read_across_pages(at) : read_in_order(at + lead);
    add_group<kRows>(weights, inputs, stride, totals);
    inputs += sizeof(InputGroup);
  }
  ahead = {at, due, pace, lead};
#pragma GCC unroll 8
  for (int r = 0; r < kRows; ++r) {
    _mm512_storeu_ps(out + r * p.out_stride, totals[r][0]);
    _mm512_storeu_ps(out + r * p.out_stride + kColumns, totals[r][1]);
  }
}

CORRAL_VNNI void quantize_row(const float* in, int size, std::byte* out) {
  const int count = size / kInt8Group;
  auto* groups = reinterpret_cast<InputGroup*>(out);
  double squares = 0;
  for (std::ptrdiff_t i = 0; i < count; ++i) {
    Pair x = load_group(in + i * kInt8Group);
    round_group(x, groups[i]);
    squares += static_cast<double>(groups[i].scale) * groups[i].scale;
  }
  auto* written = reinterpret_cast<std::int32_t*>(groups + count);
  auto* remainders = reinterpret_cast<Remainder*>(written + 1);
  const double limit = std::sqrt(kOutlierRatio * squares / count);
  *written = 0;
  for (std::ptrdiff_t i = 0; i < count; ++i) {
    if (!(groups[i].scale > limit)) continue;
    Remainder& remainder = remainders[(*written)++];
    remainder.group = static_cast<std::int32_t>(i);
    Pair x = load_group(in + i * kInt8Group);
    round_group(x, remainder.inputs);
    round_group(x, remainder.inputs);
  }
}

}  // namespace

void quantize(const float* in, int size, std::byte* out) { quantize_row(in, size, out); }

void multiply(const Int8Product& p) {
  using Tile = void (*)(const Int8Product&, int, int, int, Lookahead&);
  constexpr Tile kTiles[] = {byte_tile<1>, byte_tile<2>, byte_tile<3>, byte_tile<4>,
                             byte_tile<5>, byte_tile<6>, byte_tile<7>, byte_tile<8>};
  // Six rows' sums and totals fit the registers. Up to eight go together all the same, since so few
  // rows wait for memory, and a second pass would leave it idle.
  const int tiles = p.rows <= 8 ? 1 : (p.rows + 5) / 6;
  // The weights of this many groups stay in the L1 cache while the tiles pass over them.
  constexpr int kChunkGroups = 16;
  const int chunk = tiles == 1 ? p.groups : kChunkGroups;
  Lookahead ahead{p.panel - reinterpret_cast<std::uintptr_t>(p.panel) % kRoundBytes, p.panel,
                  (kWeightGroupBytes + tiles - 1) / tiles, lead_for(tiles)};
  for (int first = 0; first < p.groups; first += chunk) {
    const int last = std::min(first + chunk, p.groups);
    for (int tile = 0, row = 0; tile < tiles; ++tile) {
      const int rows = (p.rows - row) / (tiles - tile);
      kTiles[rows - 1](p, row, first, last, ahead);
      row += rows;
    }
  }
  add_remainders(p);
}

}  // namespace corral::engine::cpu::vnni
// NOLINTEND(portability-simd-intrinsics)
#endif
