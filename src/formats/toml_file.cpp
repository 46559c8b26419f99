#include "formats/toml_file.h"

// toml++ asserts on some malformed table headers, which it goes on to report properly.
#define TOML_ASSERT(condition) static_cast<void>(0)
#include <toml++/toml.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "formats/text_file.h"

namespace corral::formats {
namespace {

// toml++ recurses once for each part of a dotted key, and sets no limit.
constexpr std::ptrdiff_t kMaxTomlDots = 4000;

}  // namespace

Json parse_toml(std::string_view text, const std::string& what) {
  if (std::ranges::count(text, '.') > kMaxTomlDots) {
    throw invalid(concat(what, ": it has more than ", kMaxTomlDots, " dots."));
  }
  try {
    std::ostringstream json;
    json << toml::json_formatter(toml::parse(text));
    return parse_json(json.str(), what);
  } catch (const toml::parse_error& error) {
    throw invalid(
        concat(what, ": line ", error.source().begin.line, ": ", error.description(), "."));
  }
}

Json read_toml_file(const fs::path& path) {
  return parse_toml(read_small_text(path), path.filename().string() + " is not valid TOML");
}

}  // namespace corral::formats
