#include "base/json.h"

#include <algorithm>

#include "base/error.h"
#include "base/file_limits.h"
#include "base/files.h"
#include "base/text.h"

namespace corral {
namespace {

constexpr int kMaxJsonDepth = 64;

// Before any memory is spent. The parser takes any depth, but copying and printing a value recurse.
void check_json_size(std::string_view text, std::string_view what, std::size_t max_values) {
  std::ptrdiff_t depth = 0;
  std::size_t values = 0;
  bool in_string = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '"') {
      in_string = !in_string;
    } else if (in_string) {
      if (c == '\\') ++i;
    } else if (c == ']' || c == '}') {
      --depth;
    } else if (c == '[' || c == '{' || c == ',') {
      if (c != ',' && ++depth > kMaxJsonDepth) {
        throw invalid(concat(what, " nests deeper than ", kMaxJsonDepth, " levels."));
      }
      if (++values > max_values) {
        throw invalid(concat(what, " holds more than ", max_values, " values."));
      }
    }
  }
}

}  // namespace

Json parse_json(std::string_view text, std::string_view what, std::size_t max_values) {
  check_json_size(text, what, max_values);
  try {
    return Json::parse(text);
  } catch (const Json::exception& error) {
    // Drops the library's error code, and its quote of the input, which may hold a secret.
    std::string_view cause = error.what();
    cause.remove_prefix(cause.find("] ") + 2);
    cause = cause.substr(0, std::min(cause.find("; last"), cause.find(" parsing '")));
    throw invalid(concat(what, " is not valid JSON: ", cause, "."));
  }
}

Json parse_json_or_null(std::string_view text) {
  try {
    return parse_json(text, "It");
  } catch (const Error&) {
    return {};
  }
}

Json read_json(const fs::path& path) {
  return parse_json(read_file(path, kMaxSmallFileBytes), path.filename().string());
}

std::string dump_json(const Json& value, int indent) {
  return value.dump(indent, ' ', false, Json::error_handler_t::replace);
}

const Json& member(const Json& object, std::string_view name) {
  static const Json kNull;
  const auto found = object.find(name);
  return found == object.end() ? kNull : *found;
}

std::optional<std::string> optional_string(const Json& object, const std::string& name) {
  const auto found = object.find(name);
  if (found == object.end() || found->is_null()) return std::nullopt;
  if (!found->is_string()) throw invalid(name + " must be a string.");
  return found->get<std::string>();
}

std::string required_string(const Json& object, const std::string& name) {
  auto value = optional_string(object, name);
  if (!value) throw invalid(name + " is missing.");
  return *std::move(value);
}

}  // namespace corral
