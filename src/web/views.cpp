#include "web/views.h"

#include <algorithm>

#include "base/text.h"

namespace corral::web {
namespace {

constexpr const char* kNothing = "–";

std::string shown(const Json& value) {
  if (value.is_null()) return kNothing;
  if (value.is_number_float()) return concat(value.get<double>());
  return value.is_string() ? value.get<std::string>() : dump_json(value);
}

Json headline(const Json& record) {
  Json view;
  view["id"] = record["submission_id"];
  view["name"] = record["display_name"];
  view["repo"] = record["model_repo"];
  view["status"] = record["status"];
  view["developer"] = record["developer_uid"];
  view["size"] = shown(record["model_size"]);
  view["battles"] = record["num_battles"];
  view["ineligible"] = record.value("ineligible_reason", "");
  view["group"] = shown(record["rating_group"]);
  view["is_rated"] = !record["celo_rating"].is_null();
  view["rank"] = shown(record["rank_best"]);
  if (record["rank_worst"] != record["rank_best"]) {
    view["rank"] = shown(record["rank_best"]) + "–" + shown(record["rank_worst"]);
  }
  view["rating"] = view["controlled"] = view["interval"] = view["wins"] = kNothing;
  if (record["celo_rating"].is_null()) return view;
  view["rating"] = fixed(record["celo_rating"], 0);
  view["controlled"] = fixed(record["controlled_rating"], 0);
  view["interval"] = fixed(record["rating_lower"], 0) + " to " + fixed(record["rating_upper"], 0);
  view["wins"] = fixed(100 * record["win_ratio"].get<double>(), 1) + "%";
  return view;
}

// Strings are quoted, so that a template's line breaks and spaces can be seen.
Json setting_rows(const Json& settings) {
  Json rows = Json::array();
  for (const auto& item : settings.items()) {
    rows.push_back({{"name", item.key()}, {"value", dump_json(item.value())}});
  }
  return rows;
}

}  // namespace

Json leaderboard_view(const Json& board) {
  const Json& rows = board["leaderboard_rows"];
  double lowest = std::numeric_limits<double>::max();
  double highest = std::numeric_limits<double>::lowest();
  int groups = 0;
  for (const Json& row : rows) {
    if (row["celo_rating"].is_null()) continue;
    lowest = std::min(lowest, row["rating_lower"].get<double>());
    highest = std::max(highest, row["rating_upper"].get<double>());
    groups = std::max(groups, row["rating_group"].get<int>());
  }
  const auto position = [&](const Json& rating) {
    return fixed(4 + 92 * (rating.get<double>() - lowest) / std::max(highest - lowest, 1.0), 1);
  };

  Json entries = Json::array();
  for (const Json& row : rows) {
    if (row["status"] == "torndown" && row["num_battles"] == 0) continue;
    Json& entry = entries.emplace_back(headline(row));
    entry["is_champion"] = row["submission_id"] == board["champion"] && row["num_battles"] > 0;
    if (row["celo_rating"].is_null()) continue;
    entry["bar"] = {{"from", position(row["rating_lower"])},
                    {"at", position(row["celo_rating"])},
                    {"to", position(row["rating_upper"])}};
  }
  std::string first_shown;
  if (const Json& points = board["first_shown_advantage"]; !points.is_null()) {
    first_shown = concat(fixed(points["value"], 0), " points (", fixed(points["lower"], 0), " to ",
                         fixed(points["upper"], 0), ")");
  }
  return {{"entries", entries}, {"has_groups", groups > 1}, {"first_shown", first_shown}};
}

Json submission_view(const Json& record) {
  Json view = headline(record);
  view["has_details"] = record.contains("logs");
  if (record.contains("logs")) {
    view["reason"] = record["status_reason"];
    view["logs"] = record["logs"];
    view["parameters"] = setting_rows(record["generation_params"]);
    view["formatter"] = setting_rows(record["formatter"]);
  }
  const Json unmeasured = record.value("not_measured", Json::object());
  constexpr std::array<std::string_view, 7> kShownElsewhere{
      "logs",  "generation_params", "formatter", "not_measured", "progress",
      "stage", "status_reason"};
  for (const auto& item : record.items()) {
    if (std::ranges::find(kShownElsewhere, item.key()) != kShownElsewhere.end()) continue;
    view["fields"].push_back({{"name", item.key()},
                              {"value", shown(item.value())},
                              {"note", unmeasured.value(item.key(), "")}});
  }
  return view;
}

}  // namespace corral::web
