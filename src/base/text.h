// Small string helpers. Text is UTF-8 throughout.
#pragma once

#include <charconv>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <sstream>
#include <string>
#include <string_view>
#include <vector>

namespace corral {

// Builds a message. It compiles far faster than std::format, which adds seconds to each unit.
template <typename... Parts>
std::string concat(const Parts&... parts) {
  std::ostringstream out;
  (out << ... << parts);
  return std::move(out).str();
}

// Nothing unless the whole text is a number. For a double, "inf" and "nan" are.
template <typename Number>
std::optional<Number> parse_number(std::string_view text) {
  Number value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return value;
}

inline std::optional<double> parse_double(std::string_view text) {
  return parse_number<double>(text);
}

// With exactly that many decimal places.
std::string fixed(double value, int places);
// "61.5%" for 0.615.
std::string percent(double share, int places = 1);

// "269 MB", in powers of 1,000.
std::string human_bytes(std::uint64_t bytes);

// Removes Unicode white space from both ends.
std::string_view trim(std::string_view text);

std::string ascii_lower(std::string_view text);
std::vector<std::string> split(std::string_view text, char separator);
std::string join(const std::vector<std::string>& parts, std::string_view separator);

// With `to` in place of each `from`. An empty `from` is found nowhere.
std::string replaced(std::string text, std::string_view from, std::string_view to);

std::size_t count_characters(std::string_view text);

// The longest start of `text` within `max_bytes` that splits no character.
std::string_view utf8_prefix(std::string_view text, std::size_t max_bytes);

// Safe to print: control characters other than newline and tab, those that reorder text, and stray
// bytes become U+FFFD.
std::string printable(std::string_view text);
// The same, with a space for each newline and tab, so that it cannot pass for a further line.
std::string printable_line(std::string_view text);
// The same for JSON text, in which they become escapes, so that its value does not change.
std::string printable_json(std::string_view json);

// Untrusted text, made safe and short enough for a one-line message.
std::string excerpt(std::string_view text);
// The same for a name or a cell: in single quotes, and with "..." where it was cut.
std::string in_quotes(std::string_view text);

// " (did you mean top_k?)" for the known name closest to a mistyped one; empty if none is close.
std::string did_you_mean(std::string_view name, const std::vector<std::string>& known);

}  // namespace corral
