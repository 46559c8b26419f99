#include "flat_json.h"

namespace corral::test {
namespace {

char next_mark(std::string_view& rest) {
  rest = rest.substr(rest.find_first_not_of(" \n,:"));
  return rest.front();
}

// No string in these files has an escape.
std::string read_scalar(std::string_view& rest) {
  const std::size_t quotes = next_mark(rest) == '"' ? 1 : 0;
  const std::size_t end = rest.find_first_of(quotes > 0 ? "\"" : " \n,]}", quotes);
  const std::string_view scalar = rest.substr(quotes, end - quotes);
  rest = rest.substr(end + quotes);
  return std::string(scalar);
}

}  // namespace

void FlatJson::read_value(std::string_view& rest, const std::string& path) {
  const char opening = next_mark(rest);
  if (opening != '{' && opening != '[') {
    if (const std::string scalar = read_scalar(rest); scalar != "null") scalars_[path] = scalar;
    return;
  }
  rest.remove_prefix(1);
  for (std::size_t index = 0; next_mark(rest) != '}' && rest.front() != ']'; ++index) {
    read_value(rest, opening == '{' ? path + "/" + read_scalar(rest) : item(path, index));
  }
  rest.remove_prefix(1);
}

std::string FlatJson::text(const std::string& path) const {
  const auto found = scalars_.find(path);
  return found == scalars_.end() ? "" : found->second;
}

double FlatJson::number(const std::string& path, double otherwise) const {
  return scalars_.contains(path) ? std::stod(text(path)) : otherwise;
}

}  // namespace corral::test
