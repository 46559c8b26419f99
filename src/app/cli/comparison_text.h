#pragma once

#include <string>

#include "base/json.h"

namespace corral::cli {

// A comparison's verdict on the models of those names, and each segment in which the first is
// worse. It is whole lines, and safe to print.
std::string verdict_text(const Json& comparison, const std::string& a, const std::string& b);

}  // namespace corral::cli
