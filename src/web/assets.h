#pragma once

#include <string_view>

namespace corral::web {

// A file of the assets folder, which the build embeds; empty if there is none of that name.
std::string_view asset(std::string_view name);

}  // namespace corral::web
