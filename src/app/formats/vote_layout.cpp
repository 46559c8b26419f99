#include "app/formats/vote_layout.h"

#include <algorithm>
#include <array>
#include <map>

#include "base/error.h"
#include "base/text.h"

namespace corral::formats {
namespace {

using Layout = VoteColumns::Layout;
using rating::Outcome;
constexpr Outcome kWinsA = Outcome::kWin;
constexpr Outcome kWinsB = Outcome::kLoss;
constexpr Outcome kTies = Outcome::kTie;
constexpr Outcome kBothBad = Outcome::kBothBad;

struct Label {
  std::string_view text;
  Outcome outcome;
};

constexpr std::array<Label, 11> kLabels{{{"model_a", kWinsA},
                                         {"a", kWinsA},
                                         {"left", kWinsA},
                                         {"model_b", kWinsB},
                                         {"b", kWinsB},
                                         {"right", kWinsB},
                                         {"tie", kTies},
                                         {"draw", kTies},
                                         {"both_bad", kBothBad},
                                         {"tie (bothbad)", kBothBad},
                                         {"tie (inconsistent)", kTies}}};

// A model may itself be called A, so an exact spelling counts before one in another letter case.
Outcome read_winner(std::string_view winner, std::string_view model_a, std::string_view model_b) {
  const auto meaning = [&](const auto& is_winner) {
    std::optional<Outcome> found;
    for (const Label& label : kLabels) {
      if (is_winner(label.text)) found = label.outcome;
    }
    for (const Label& side : {Label{model_a, kWinsA}, Label{model_b, kWinsB}}) {
      if (!is_winner(side.text)) continue;
      if (found && found != side.outcome && model_a != model_b) {
        throw invalid(concat("the winner ", in_quotes(winner), " has two meanings between ",
                             in_quotes(model_a), " and ", in_quotes(model_b),
                             "; write model_a, model_b or draw."));
      }
      found = side.outcome;
    }
    return found;
  };
  if (const auto exact = meaning([&](auto text) { return text == winner; })) return *exact;
  const std::string folded = as_identifier(winner);
  if (const auto loose = meaning([&](auto text) { return as_identifier(text) == folded; })) {
    return *loose;
  }
  throw invalid(concat("the winner ",
                       winner.empty() ? "is empty" : in_quotes(winner) + " is not known",
                       "; write model_a, model_b, tie, both_bad or a side's name."));
}

Outcome read_winner_flags(std::string_view a, std::string_view b, std::string_view tie) {
  const auto is_set = [](std::string_view flag) {
    return parse_double(flag) == 1 || ascii_lower(flag) == "true";
  };
  if (int{is_set(a)} + int{is_set(b)} + int{is_set(tie)} != 1) {
    throw invalid("exactly one of winner_model_a, winner_model_b and winner_tie must be 1.");
  }
  return is_set(a) ? kWinsA : is_set(b) ? kWinsB : kTies;
}

// As MT-Bench scores them: a verdict that changes with the order is a tie.
std::optional<Outcome> read_two_games(std::string_view first, std::string_view second) {
  if (first == "error" || second == "error") return std::nullopt;
  for (const std::string_view game : {first, second}) {
    if (game == "model_1" || game == "model_2" || game == "tie") continue;
    throw invalid(concat("the winner ", in_quotes(game),
                         " is not known; a game's is model_1, model_2, tie or error."));
  }
  return first != second || first == "tie" ? kTies : first == "model_1" ? kWinsA : kWinsB;
}

// From 1 to 2 as the judge leans from the first output to the second. Old files have 0 for a draw,
// and -1 where the judge's answer could not be read.
std::optional<Outcome> read_preference(std::string_view text) {
  const auto preference = parse_double(replaced(std::string(text), ",", "."));
  if (text.empty() || preference == -1) return std::nullopt;
  if (preference == 0 || preference == 1.5) return kTies;
  if (!(preference >= 1 && preference <= 2)) {
    throw invalid(concat("the preference ", in_quotes(text), " must be from 1 to 2."));
  }
  return preference < 1.5 ? kWinsA : kWinsB;
}

std::optional<Outcome> read_thumb(std::string_view text) {
  const auto thumb = parse_double(text);
  if (text.empty() || thumb == 0) return std::nullopt;
  if (thumb != 1 && thumb != -1)
    throw invalid(concat("the rating ", in_quotes(text), " must be 1 or -1."));
  return thumb == 1 ? kWinsA : kWinsB;
}

// MT-Bench writes a list of the model and its prompt, or gpt4_pair. A person may be called Claude,
// so a family's name counts only with a version.
bool names_a_model(std::string_view judge) {
  const std::string name = as_identifier(judge.substr(judge.rfind('/') + 1));
  if (judge.starts_with('[') || name.ends_with("_pair") || name.starts_with("gpt")) return true;
  const std::string_view series = std::string_view(name).substr(0, name.find('_'));
  if (series == "o1" || series == "o3" || series == "o4") return true;
  constexpr std::array kFamilies{
      "chatgpt", "claude", "command_",   "deepseek",   "gemini",  "gemma",   "glm",     "granite",
      "grok",    "kimi_k", "llama",      "meta_llama", "minimax", "mistral", "mixtral", "nemotron",
      "olmo",    "phi_",   "prometheus", "qwen",       "skywork", "smollm"};
  return name.find_first_of("0123456789") != name.npos &&
         std::ranges::any_of(kFamilies,
                             [&](const char* family) { return name.starts_with(family); });
}

// A line of the web server's own log. The models' names were hidden if no selector shows one.
Json flattened_log_event(const Json& event) {
  static const std::map<Json, const char*> winners{{"leftvote", "model_a"},
                                                   {"rightvote", "model_b"},
                                                   {"tievote", "tie"},
                                                   {"bothbad_vote", "both_bad"}};
  const auto winner = winners.find(event["type"]);
  if (winner == winners.end()) return Json::object();
  const Json& states = member(event, "states");
  const Json& shown = member(event, "models");
  if (!states.is_array() || states.size() != 2 || !shown.is_array() || shown.size() != 2) {
    throw invalid("a vote in FastChat's log needs two states and two models.");
  }
  const bool is_blind = std::ranges::count(Json::array({"", "Model A"}), shown[0]) > 0;
  return {{"model_a", member(states[0], "model_name")},
          {"model_b", member(states[1], "model_name")},
          {"winner", winner->second},
          {"anony", is_blind},
          {"judge", member(event, "ip")},
          {"tstamp", event["tstamp"]}};
}

// The columns of Open WebUI's own CSV export.
Json flattened_feedback(const Json& feedback) {
  const Json& data = feedback["data"];
  std::vector<std::string> siblings;
  for (const Json& id : member(data, "sibling_model_ids")) {
    if (id.is_string()) siblings.push_back(id);
  }
  return {{"id", member(feedback, "id")},
          {"user_id", feedback["user_id"]},
          {"model_id", member(data, "model_id")},
          {"sibling_model_ids", join(siblings, ";")},
          {"rating", member(data, "rating")},
          {"created_at", member(feedback, "created_at")},
          {"arena", member(member(feedback, "meta"), "arena") == true}};
}

// Sets the layout and its own columns, if the names have them all.
bool take_layout(VoteColumns& columns, Layout layout,
                 std::initializer_list<std::string_view> needed) {
  const auto is_there = [&](auto name) { return std::ranges::count(columns.names, name) > 0; };
  if (!std::ranges::all_of(needed, is_there)) return false;
  std::vector<std::size_t> found;
  for (const std::string_view name : needed) found.push_back(columns.find(name).value());
  columns.layout = layout;
  columns.model_a = found[0];
  columns.model_b = found[1];
  columns.result.assign(found.begin() + 2, found.end());
  return true;
}

}  // namespace

Column VoteColumns::find(std::string_view identifier) const {
  const auto found = std::ranges::find(names, identifier);
  if (found == names.end()) return std::nullopt;
  if (std::ranges::count(names, identifier) > 1) {
    throw invalid(concat("there is more than one column called ", identifier, "; keep one."));
  }
  return found - names.begin();
}

std::optional<VoteColumns> find_vote_columns(Cells names) {
  VoteColumns columns;
  for (const std::string_view name : names) columns.names.push_back(as_identifier(name));
  if (!take_layout(columns, Layout::kWinner, {"model_a", "model_b", "winner"}) &&
      !take_layout(columns, Layout::kWinner, {"left", "right", "winner"}) &&
      !take_layout(columns, Layout::kWinnerFlags,
                   {"model_a", "model_b", "winner_model_a", "winner_model_b", "winner_tie"}) &&
      !take_layout(columns, Layout::kTwoGames, {"model_1", "model_2", "g1_winner", "g2_winner"}) &&
      !take_layout(columns, Layout::kTwoGames, {"model_1", "model_2", "winner", "winner"}) &&
      !take_layout(columns, Layout::kPreference, {"generator_1", "generator_2", "preference"}) &&
      !take_layout(columns, Layout::kThumbs, {"model_id", "sibling_model_ids", "rating"})) {
    return std::nullopt;
  }
  // A join of two tables can repeat these names, which few readers need.
  const auto first_of = [&](std::initializer_list<std::string_view> identifiers) -> Column {
    for (const std::string_view identifier : identifiers) {
      if (std::ranges::count(columns.names, identifier) == 1) return columns.find(identifier);
    }
    return std::nullopt;
  };
  const bool is_annotation = columns.layout == Layout::kPreference;
  columns.count = columns.find("count");
  columns.voter = columns.find(columns.layout == Layout::kThumbs ? "user_id"
                               : is_annotation                   ? "annotator_index"
                                                                 : "voter");
  columns.judge = columns.find(is_annotation ? "annotator" : "judge");
  if (!columns.voter && !is_annotation) columns.voter = columns.judge;
  columns.time = first_of({"timestamp", "tstamp", "created_at", "datetime", "date", "time"});
  columns.style_length = columns.find("style_length");
  columns.style_markdown = columns.find("style_markdown");
  columns.rating_options = columns.find("rating_options");
  columns.tags = columns.find("tags");
  columns.is_blind = columns.find("anony");
  columns.battle_id = first_of({"battle_id"});
  columns.row_id = first_of({"id"});
  columns.question = first_of({"question_id", "instruction"});
  columns.turn = first_of({"turn"});
  return columns;
}

Json flattened_vote(const Json& object) {
  if (!object.contains("type") || object.contains("winner")) return nullptr;
  if (object.contains("data") && object.contains("user_id")) return flattened_feedback(object);
  const bool is_event =
      object.contains("tstamp") && (object.contains("state") || object.contains("states"));
  return is_event ? flattened_log_event(object) : Json();
}

std::optional<Outcome> read_outcome(const VoteColumns& columns, Cells cells,
                                    std::string_view model_a, std::string_view model_b) {
  const auto result = [&](std::size_t part) { return cell_at(cells, columns.result[part]); };
  switch (columns.layout) {
    case Layout::kWinnerFlags:
      return read_winner_flags(result(0), result(1), result(2));
    case Layout::kTwoGames:
      return read_two_games(result(0), result(1));
    case Layout::kPreference:
      return read_preference(result(0));
    case Layout::kThumbs:
      return read_thumb(result(0));
    case Layout::kWinner:
      break;
  }
  return read_winner(result(0), model_a, model_b);
}

bool is_model_verdict(const VoteColumns& columns, Cells cells) {
  const std::string_view judge = cell_at(cells, columns.judge);
  if (columns.layout == Layout::kPreference) {
    return !columns.voter && !ascii_lower(judge).starts_with("human");
  }
  const bool has_two_games =
      columns.layout == Layout::kTwoGames && columns.result[0] != columns.result[1];
  return has_two_games || (!judge.empty() && names_a_model(judge));
}

}  // namespace corral::formats
