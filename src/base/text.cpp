#include "base/text.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <iomanip>
#include <numeric>

namespace corral {
namespace {

struct Character {
  std::int32_t code;  // -1 for a byte that starts no valid character
  std::size_t bytes;
};

Character first_character(std::string_view text) {
  std::int32_t code = -1;
  const auto bytes = utf8proc_iterate(reinterpret_cast<const std::uint8_t*>(text.data()),
                                      static_cast<utf8proc_ssize_t>(text.size()), &code);
  return bytes > 0 ? Character{code, static_cast<std::size_t>(bytes)} : Character{-1, 1};
}

bool is_space(std::int32_t code) {
  if (code < 0) return false;
  const utf8proc_category_t category = utf8proc_category(code);
  return (code >= '\t' && code <= '\r') || code == 0x85 || category == UTF8PROC_CATEGORY_ZS ||
         category == UTF8PROC_CATEGORY_ZL || category == UTF8PROC_CATEGORY_ZP;
}

bool is_unprintable(std::int32_t code) {
  const bool is_control = code < 0x20 || (code >= 0x7F && code < 0xA0);
  // The line and paragraph separators; the bidirectional embeddings, overrides and isolates.
  const bool moves_text = (code >= 0x2028 && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
  return (is_control && code != '\n' && code != '\t') || moves_text;
}

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char c : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      const std::size_t replaced = diagonal + (c == b[j - 1] ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

std::string fixed(double value, int places) {
  return concat(std::fixed, std::setprecision(places), value);
}

std::string percent(double share, int places) { return fixed(100 * share, places) + "%"; }

std::string human_bytes(std::uint64_t bytes) {
  constexpr std::array kUnits{"bytes", "kB", "MB", "GB", "TB"};
  auto value = static_cast<double>(bytes);
  std::size_t unit = 0;
  for (; value >= 999.5 && unit + 1 < kUnits.size(); ++unit) value /= 1000;
  return concat(fixed(value, unit > 0 && value < 9.95 ? 1 : 0), " ", kUnits[unit]);
}

std::string_view trim(std::string_view text) {
  const auto is_visible = [](char c) { return c > ' ' && c < '\x7f'; };
  if (!text.empty() && is_visible(text.front()) && is_visible(text.back())) return text;
  std::size_t begin = text.size();
  std::size_t end = 0;
  for (std::size_t at = 0; at < text.size();) {
    const Character character = first_character(text.substr(at));
    if (!is_space(character.code)) {
      begin = std::min(begin, at);
      end = at + character.bytes;
    }
    at += character.bytes;
  }
  return text.substr(begin, end > begin ? end - begin : 0);
}

std::string ascii_lower(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) {
    if (c >= 'A' && c <= 'Z') c += 'a' - 'A';
  }
  return lower;
}

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> parts;
  while (true) {
    const std::size_t end = text.find(separator);
    parts.emplace_back(text.substr(0, end));
    if (end == std::string_view::npos) return parts;
    text.remove_prefix(end + 1);
  }
}

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
  std::string joined;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    if (i > 0) joined += separator;
    joined += parts[i];
  }
  return joined;
}

std::string replaced(std::string text, std::string_view from, std::string_view to) {
  std::size_t at = from.empty() ? text.npos : text.find(from);
  if (at == text.npos) return text;
  std::string changed;
  std::size_t done = 0;
  for (; at != text.npos; at = text.find(from, done)) {
    changed.append(text, done, at - done).append(to);
    done = at + from.size();
  }
  changed.append(text, done);
  return changed;
}

std::size_t count_characters(std::string_view text) {
  return std::ranges::count_if(text, [](char byte) { return (byte & 0xC0) != 0x80; });
}

std::string_view utf8_prefix(std::string_view text, std::size_t max_bytes) {
  if (text.size() <= max_bytes) return text;
  while (max_bytes > 0 && (text[max_bytes] & 0xC0) == 0x80) --max_bytes;
  return text.substr(0, max_bytes);
}

std::string printable(std::string_view text) {
  std::string safe;
  while (!text.empty()) {
    const auto [code, bytes] = first_character(text);
    safe += is_unprintable(code) ? "\uFFFD" : text.substr(0, bytes);
    text.remove_prefix(bytes);
  }
  return safe;
}

std::string excerpt(std::string_view text) {
  return printable(utf8_prefix(text.substr(0, text.find('\n')), 120));
}

std::string printable_line(std::string_view text) {
  std::string line = printable(text);
  std::ranges::replace_if(line, [](char c) { return c == '\n' || c == '\t'; }, ' ');
  return line;
}

std::string printable_json(std::string_view json) {
  std::string safe;
  while (!json.empty()) {
    const auto [code, bytes] = first_character(json);
    if (is_unprintable(code)) {
      safe += concat("\\u", std::hex, std::setfill('0'), std::setw(4), code < 0 ? 0xFFFD : code);
    } else {
      safe += json.substr(0, bytes);
    }
    json.remove_prefix(bytes);
  }
  return safe;
}

std::string in_quotes(std::string_view text) {
  const std::string_view shown = utf8_prefix(text, 60);
  return concat("'", printable_line(shown), shown.size() < text.size() ? "...'" : "'");
}

std::string did_you_mean(std::string_view name, const std::vector<std::string>& known) {
  const std::string typed = ascii_lower(name.substr(0, 100));
  std::size_t best_distance = std::max<std::size_t>(2, typed.size() / 3) + 1;
  std::string hint;
  for (const std::string& candidate : known) {
    const std::size_t distance = edit_distance(typed, ascii_lower(candidate));
    if (distance >= best_distance) continue;
    best_distance = distance;
    hint = " (did you mean " + candidate + "?)";
  }
  return hint;
}

}  // namespace corral
