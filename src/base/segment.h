#pragma once

#include <string>

namespace corral {

// A piece of a prompt. Only template text may yield a special token: what a user or a model wrote
// never does.
struct Segment {
  std::string text;
  bool from_template = false;

  bool operator==(const Segment&) const = default;
};

}  // namespace corral
