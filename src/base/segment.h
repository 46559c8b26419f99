#pragma once

#include <cstddef>
#include <string>

namespace corral {

// Real text has about 4. Text with more than this for each token of its budget is taken not to fit,
// and is never tokenized: megabytes would take seconds.
inline constexpr std::size_t kMaxBytesPerToken = 64;

// A piece of a prompt. Only template text may yield a special token: what a user or a model wrote
// never does.
struct Segment {
  std::string text;
  bool from_template = false;

  bool operator==(const Segment&) const = default;
};

}  // namespace corral
