#pragma once

#include <string>
#include <vector>

namespace corral::cli {

// Aligned columns; the first row is the header. Control characters in a cell are made harmless.
std::string format_table(const std::vector<std::vector<std::string>>& rows);

}  // namespace corral::cli
