// The most that is read into memory from one file. docs/limits.md has every limit.
#pragma once

#include <cstdint>

namespace corral {

// Configs, indexes, templates, headers, settings and submissions.
inline constexpr std::uint64_t kMaxSmallFileBytes = 16'000'000;
inline constexpr std::uint64_t kMaxTokenizerBytes = 64'000'000;

}  // namespace corral
