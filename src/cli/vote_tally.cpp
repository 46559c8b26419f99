#include "cli/vote_tally.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "base/error.h"
#include "base/text.h"
#include "cli/text_file.h"

namespace corral::cli {
namespace {

// The fit's time grows with the square of this, or worse. More is a sign of the wrong column.
constexpr std::size_t kMaxModels = 20'000;

using Outcome = double rating::PairCount::*;
constexpr Outcome kWinsA = &rating::PairCount::wins_a;
constexpr Outcome kWinsB = &rating::PairCount::wins_b;
constexpr Outcome kTies = &rating::PairCount::ties;

struct Label {
  std::string_view text;
  Outcome outcome;
};

constexpr std::array<Label, 10> kLabels{{{"model_a", kWinsA},
                                         {"a", kWinsA},
                                         {"left", kWinsA},
                                         {"model_b", kWinsB},
                                         {"b", kWinsB},
                                         {"right", kWinsB},
                                         {"tie", kTies},
                                         {"draw", kTies},
                                         {"both_bad", kTies},
                                         {"tie (bothbad)", kTies}}};

std::string in_quotes(std::string_view text) {
  const std::string_view shown = utf8_prefix(text, 60);
  return concat("'", printable(shown), shown.size() < text.size() ? "...'" : "'");
}

// Text pasted from a web page has no-break spaces, which look like any other.
std::string with_plain_spaces(std::string_view text) {
  constexpr std::string_view kNoBreakSpace = "\u00A0";
  std::string plain(text);
  for (std::size_t at = 0; (at = plain.find(kNoBreakSpace, at)) != std::string::npos;) {
    plain.replace(at, kNoBreakSpace.size(), " ");
  }
  return plain;
}

// "Model A" and "model-a" are model_a.
std::string as_identifier(std::string_view text) {
  std::string name = ascii_lower(with_plain_spaces(text));
  std::ranges::replace_if(name, [](char c) { return c == ' ' || c == '-'; }, '_');
  return name;
}

// A model may itself be called A, so an exact spelling counts before one in another letter case.
Outcome read_winner(std::string_view winner, std::string_view model_a, std::string_view model_b) {
  const auto meaning = [&](const auto& is_winner) {
    Outcome found = nullptr;
    for (const Label& label : kLabels) {
      if (is_winner(label.text)) found = label.outcome;
    }
    for (const Label& side : {Label{model_a, kWinsA}, Label{model_b, kWinsB}}) {
      if (!is_winner(side.text)) continue;
      if (found != nullptr && found != side.outcome && model_a != model_b) {
        throw invalid(concat("the winner ", in_quotes(winner), " has two meanings between ",
                             in_quotes(model_a), " and ", in_quotes(model_b),
                             "; write model_a, model_b or draw."));
      }
      found = side.outcome;
    }
    return found;
  };
  if (const Outcome exact = meaning([&](auto text) { return text == winner; })) return exact;
  const std::string folded = as_identifier(winner);
  if (const Outcome loose = meaning([&](auto text) { return as_identifier(text) == folded; })) {
    return loose;
  }
  throw invalid(concat("the winner ",
                       winner.empty() ? "is empty" : in_quotes(winner) + " is not known",
                       "; write model_a, model_b, tie, both_bad or a side's name."));
}

// Spreadsheets write 3 as 3.0, 3,00 or 3E+00. Three digits after a mark could be thousands.
double read_count(std::string_view text) {
  if (text.empty()) return 1;
  std::string number(text);
  std::ranges::replace(number, ',', '.');
  const char* const end = number.data() + number.size();
  double count = 0;
  const auto read = std::from_chars(number.data(), end, count);
  const bool ambiguous = number.size() > 4 && number[number.size() - 4] == '.';
  if (read.ec != std::errc{} || read.ptr != end || ambiguous || !std::isfinite(count) ||
      count < 0 || count != std::floor(count)) {
    throw invalid(concat("the count ", in_quotes(text),
                         " must be a whole number, 0 or more, with no thousands separator."));
  }
  return count;
}

// What cannot be seen in a name would split a model in two without a trace.
std::string read_name(std::string_view text) {
  if (text.empty()) throw invalid("a model's name is missing; each row must be one vote.");
  if (text.find(kUndecodable) != std::string_view::npos) {
    throw invalid(concat("the name ", in_quotes(text), " is not UTF-8; save the file as UTF-8."));
  }
  if (std::ranges::any_of(text, [](unsigned char c) { return c < ' '; })) {
    throw invalid(concat("the name ", in_quotes(text), " holds a control character; remove it."));
  }
  return with_plain_spaces(text);
}

}  // namespace

std::optional<VoteColumns> find_vote_columns(std::span<const std::string_view> names) {
  std::vector<std::string> known;
  known.reserve(names.size());
  for (const std::string_view name : names) known.push_back(as_identifier(name));
  const auto find = [&](std::string_view name) -> std::optional<std::size_t> {
    const auto found = std::ranges::find(known, name);
    if (found == known.end()) return std::nullopt;
    if (std::ranges::count(known, name) > 1) {
      throw invalid(concat("there is more than one column called ", name, "; keep one."));
    }
    return found - known.begin();
  };
  for (const auto& [first, second] : {std::pair("model_a", "model_b"), {"left", "right"}}) {
    if (find(first) && find(second) && find("winner")) {
      return VoteColumns{*find(first), *find(second), *find("winner"), find("count"),
                         find("voter")};
    }
  }
  return std::nullopt;
}

void VoteTally::add(const VoteColumns& columns, std::span<const std::string_view> cells) {
  const auto cell = [&](std::optional<std::size_t> index) {
    return index && *index < cells.size() ? cells[*index] : std::string_view();
  };
  if (by_voter_ && !columns.voter) throw invalid("a cap on voters needs a voter column.");
  rating::PairCount& row =
      row_for(cell(columns.model_a), cell(columns.model_b), by_voter_ ? cell(columns.voter) : "");
  row.*read_winner(cell(columns.winner), row.model_a, row.model_b) +=
      read_count(cell(columns.count));
}

rating::PairCount& VoteTally::row_for(std::string_view model_a, std::string_view model_b,
                                      std::string_view voter) {
  key_.assign(model_a).append(1, '\0').append(model_b).append(1, '\0').append(voter);
  const auto [found, is_new] = index_.try_emplace(key_, counts_.size());
  if (!is_new) return counts_[found->second];
  rating::PairCount& row = counts_.emplace_back(rating::PairCount{
      .model_a = read_name(model_a), .model_b = read_name(model_b), .voter = std::string(voter)});
  models_.insert(row.model_a);
  models_.insert(row.model_b);
  if (models_.size() > kMaxModels) {
    throw invalid(concat("there are more than ", kMaxModels, " models; check the sides' columns."));
  }
  return row;
}

}  // namespace corral::cli
