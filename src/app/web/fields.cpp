#include "app/web/fields.h"

#include <algorithm>
#include <array>
#include <set>

#include "base/text.h"

namespace corral::web {
namespace {

constexpr std::array<const char*, 3> kSettingGroups{"generation_params", "formatter",
                                                    "reward_formatter"};

std::string plain_text(const Json& value) {
  if (value.is_null()) return "–";
  if (value.is_number_float()) return concat(value.get<double>());
  return value.is_string() ? value.get<std::string>() : dump_json(value);
}

// Strings are quoted, so that a template's line breaks and spaces can be seen.
std::string setting_text(const Json& value) {
  return value.is_string() ? dump_json(value) : plain_text(value);
}

Json record_rows(const Json& record) {
  constexpr std::array kShownApart{"logs",
                                   "deployment_logs_after",
                                   "stages",
                                   "not_measured",
                                   "progress",
                                   "live",
                                   "stage",
                                   "profile",
                                   "status_reason",
                                   "queue_position",
                                   "family_friendly",
                                   "reported_versions",
                                   "version_notice"};
  const Json unmeasured = record.value("not_measured", Json::object());
  Json rows = Json::array();
  for (const auto& item : record.items()) {
    const std::string& name = item.key();
    if (std::ranges::find(kSettingGroups, name) != kSettingGroups.end()) continue;
    if (std::ranges::find(kShownApart, name) != kShownApart.end()) continue;
    const bool is_table = name == "latencies";
    rows.push_back({{"name", name},
                    {"value", is_table ? "in the table above" : plain_text(item.value())},
                    {"note", unmeasured.value(name, "")}});
  }
  return rows;
}

// A blend lists a member once for each share of the turns.
std::string members_text(const std::vector<std::string>& members) {
  std::vector<std::string> shares;
  for (const std::string& id : std::set(members.begin(), members.end())) {
    const auto turns = static_cast<double>(std::ranges::count(members, id));
    shares.push_back(concat(id, " ", percent(turns / static_cast<double>(members.size()), 0)));
  }
  return join(shares, ", ");
}

Json model_settings(const Json& record) {
  Json settings = Json::object();
  for (const char* name :
       {"model_repo", "model_revision", "model_architecture", "model_size", "platform",
        "quantization", "reward_repo", "candidate_ranking", "chat_template_kwargs",
        "endpoint_model", "endpoint_api", "extra_body"}) {
    settings[name] = record.value(name, Json());
  }
  if (record.contains("submissions")) settings["submissions"] = members_text(record["submissions"]);
  return settings;
}

// A format that is only a name gets a row of its own.
Json group_settings(const Json& record, const std::string& group) {
  const Json& unapplied = member(record, "unapplied_settings");
  if (std::find(unapplied.begin(), unapplied.end(), group) != unapplied.end())
    return {{"name", "none, since the endpoint formats the chat"}};
  const Json settings = known_settings(record, group);
  return settings.is_string() ? Json{{"name", settings}} : settings;
}

Json compared_rows(const Json& a, const Json& b, std::string (*text)(const Json&)) {
  std::set<std::string> names;
  for (const Json* side : {&a, &b}) {
    for (const auto& item : side->items()) {
      if (!item.value().is_null()) names.insert(item.key());
    }
  }
  Json rows = Json::array();
  for (const std::string& name : names) {
    const auto shown = [&](const Json& side) {
      return side.contains(name) ? Json(text(side[name])) : Json();
    };
    rows.push_back({{"name", name},
                    {"a", shown(a)},
                    {"b", shown(b)},
                    {"differs", a.contains(name) && b.contains(name) && a[name] != b[name]}});
  }
  return rows;
}

}  // namespace

Json known_settings(const Json& record, const std::string& group) {
  if (record.contains(group) || group != "generation_params") return record.value(group, Json());
  Json params;
  for (const char* name : {"best_of", "max_input_tokens", "max_output_tokens"}) {
    params[name] = record.at(name);
  }
  return params;
}

Json field_groups(const Json& record) {
  Json groups = Json::array();
  groups.push_back({{"title", "Record"}, {"rows", record_rows(record)}});
  for (const char* name : kSettingGroups) {
    const Json settings = group_settings(record, name);
    if (!record.contains(name) || settings.empty()) continue;
    Json rows = Json::array();
    for (const auto& item : settings.items()) {
      rows.push_back({{"name", item.key()}, {"value", setting_text(item.value())}, {"note", ""}});
    }
    groups.push_back({{"title", name}, {"rows", rows}});
  }
  return groups;
}

Json compared_groups(const Json& a, const Json& b) {
  Json groups = Json::array();
  groups.push_back({{"title", "Model"},
                    {"rows", compared_rows(model_settings(a), model_settings(b), plain_text)}});
  for (const char* name : kSettingGroups) {
    const Json rows = compared_rows(group_settings(a, name), group_settings(b, name), setting_text);
    if (!rows.empty()) groups.push_back({{"title", name}, {"rows", rows}});
  }
  return groups;
}

}  // namespace corral::web
