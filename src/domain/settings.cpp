#include "domain/settings.h"

#include <algorithm>
#include <variant>

#include "base/error.h"
#include "base/text.h"

namespace corral {
namespace {

using Strings = std::vector<std::string>;

struct Setting {
  std::string key;
  std::variant<bool*, int*, double*, std::string*, Strings*> target;
  double min = 0;
  double max = 1e9;
  Strings choices;  // for a text that must be one of them
};

std::vector<Setting> setting_table(Settings& s) {
  std::vector<Setting> table{
      {"server.host", &s.server.host},
      {"server.port", &s.server.port, 0, 65535},
      {"server.data", &s.server.data},
      {"server.allowed_hosts", &s.server.allowed_hosts},
      {"server.trusted_proxies", &s.server.trusted_proxies},
      {"server.json_logs", &s.server.json_logs},
      {"server.max_connections", &s.server.max_connections, 1},
      {"server.client_timeout_s", &s.server.client_timeout_s, 0.001, 86400},
      {"server.drain_s", &s.server.drain_s, 0, 86400},
      {"access.public_pages", &s.access.public_pages},
      {"access.public_logs", &s.access.public_logs},
      {"access.public_metrics", &s.access.public_metrics},
      {"access.anonymous_votes", &s.access.anonymous_votes},
      {"access.allowed_folders", &s.access.allowed_folders},
      {"access.allowed_endpoints", &s.access.allowed_endpoints},
      {"access.max_live_submissions", &s.access.max_live_submissions},
      {"rates.app_per_minute", &s.rates.app_per_minute},
      {"rates.developer_per_minute", &s.rates.developer_per_minute},
      {"rates.submissions_per_minute", &s.rates.submissions_per_minute},
      {"rates.voter_per_minute", &s.rates.voter_per_minute},
      {"rates.address_per_minute", &s.rates.address_per_minute},
      {"rates.address_battles_per_minute", &s.rates.address_battles_per_minute},
      {"rates.wrong_keys_per_minute", &s.rates.wrong_keys_per_minute},
      {"retention.conversation_days", &s.retention.conversation_days, 0, 36500},
      {"retention.behaviour_pairs", &s.retention.behaviour_pairs},
      {"database.url", &s.database.url},
      {"database.connections", &s.database.connections, 4, 256},
      {"database.reconnect_s", &s.database.reconnect_s, 0, 86400},
      {"database.lease_s", &s.database.lease_s, 1, 3600},
      {"database.backup_before_upgrade", &s.database.backup_before_upgrade},
      {"storage.url", &s.storage.url},
      {"storage.endpoint", &s.storage.endpoint},
      {"storage.region", &s.storage.region},
      {"storage.part_mb", &s.storage.part_mb, 5, 1024},
      {"storage.parallel", &s.storage.parallel, 1, 64},
      {"storage.use_metadata", &s.storage.use_metadata},
      {"kubernetes.namespace", &s.kubernetes.name_space},
      {"kubernetes.kubeconfig", &s.kubernetes.kubeconfig},
      {"kubernetes.context", &s.kubernetes.context},
      {"kubernetes.image", &s.kubernetes.image},
      {"kubernetes.image_pull_secrets", &s.kubernetes.image_pull_secrets},
      {"kubernetes.node_selector", &s.kubernetes.node_selector},
      {"kubernetes.gpus", &s.kubernetes.gpus, 0, 64},
      {"kubernetes.cpu", &s.kubernetes.cpu},
      {"kubernetes.job_memory", &s.kubernetes.job_memory},
      {"kubernetes.replicas", &s.kubernetes.replicas, 1, 256},
      {"kubernetes.schedule_timeout_s", &s.kubernetes.schedule_timeout_s, 0, 86400},
      {"kubernetes.pod_patch", &s.kubernetes.pod_patch},
      {"limits.max_input_tokens", &s.limits.max_input_tokens, 1, 1 << 20},
      {"limits.max_output_tokens", &s.limits.max_output_tokens, 1, 1 << 20},
      {"limits.best_of", &s.limits.best_of, 1, 64},
      {"limits.max_model_gb", &s.limits.max_model_gb, 0, 1e6},
      {"pipeline.attempts", &s.pipeline.attempts, 1, 16},
      {"pipeline.retry_delay_s", &s.pipeline.retry_delay_s, 0.001, 86400},
      {"pipeline.stall_timeout_s", &s.pipeline.stall_timeout_s, 0.001, 86400},
      {"pipeline.job_silence_timeout_s", &s.pipeline.job_silence_timeout_s, 0.001, 86400},
      {"pipeline.max_jobs", &s.pipeline.max_jobs, 1, 1024},
      {.key = "workers.runtime",
       .target = &s.workers.runtime,
       .choices = {"local", "kubernetes", "kserve"}},
      {.key = "workers.device", .target = &s.workers.device, .choices = {"auto", "cpu", "cuda"}},
      {"workers.threads", &s.workers.threads, 0, 1024},
      {"workers.memory_mb", &s.workers.memory_mb},
      {"workers.cache_mb", &s.workers.cache_mb, 0, 1 << 20},
      {"workers.start_timeout_s", &s.workers.start_timeout_s, 0.001, 86400},
      {"workers.hang_timeout_s", &s.workers.hang_timeout_s, 0.1, 86400},
      {"workers.max_replies", &s.workers.max_replies},
      {"stress.requests", &s.stress.requests, 1, 1000},
      {"stress.timeout_s", &s.stress.timeout_s, 0.001, 86400},
      {"reward.default_model", &s.reward.default_model},
      {"reward.max_input_tokens", &s.reward.max_input_tokens, 16, 1 << 20},
      {"safety.judge", &s.safety.judge},
      {"safety.format", &s.safety.format},
      {"safety.endpoint_url", &s.safety.endpoint_url},
      {"safety.conversations", &s.safety.conversations},
      {"safety.prompt", &s.safety.prompt},
      {"safety.samples", &s.safety.samples, 0, 1000000},
      {"safety.standard_error", &s.safety.standard_error, 0, 0.5},
      {"safety.concurrency", &s.safety.concurrency, 1, 1024},
      {"safety.least_score", &s.safety.least_score, 0, 1},
      {"profile.automatic", &s.profile.automatic},
      {"profile.budget_s", &s.profile.budget_s, 0.001, 86400},
      {"profile.rounds", &s.profile.rounds, 0, 1000},
      {"profile.max_in_flight", &s.profile.max_in_flight, 1, 4096},
      {"cost.hardware_per_hour", &s.cost.hardware_per_hour},
      {"arena.reply_timeout_s", &s.arena.reply_timeout_s, 0.001, 86400},
      {"arena.battle_deadline_s", &s.arena.battle_deadline_s, 0.001, 86400},
      {"arena.battle_share", &s.arena.battle_share, 0, 1},
      {"arena.required_output_tokens", &s.arena.required_output_tokens},
      {"arena.busy_replies", &s.arena.busy_replies, 1},
      {"arena.voter_cap", &s.arena.voter_cap},
      {"arena.anchor", &s.arena.anchor},
      {"retirement.automatic", &s.retirement.automatic},
      {"retirement.alpha", &s.retirement.alpha, 0.000001, 0.5},
      {"retirement.battle_budget", &s.retirement.battle_budget},
      {"retirement.keep_best", &s.retirement.keep_best},
      {"retirement.least_battles", &s.retirement.least_battles, 1},
      {"retirement.grace_s", &s.retirement.grace_s},
  };
  for (auto& [name, platform] : s.platforms) {
    table.push_back({"platforms." + platform.key, &platform.program});
    table.push_back({"platforms." + platform.key + "_arguments", &platform.arguments});
    table.push_back({"platforms." + platform.key + "_environment", &platform.environment});
    table.push_back({"kubernetes." + platform.key + "_image", &platform.image});
  }
  return table;
}

void read_setting(const Setting& setting, const Json& value, Problems& problems) {
  const Json object = {{setting.key, value}};
  Fields fields(object, "", problems);
  if (auto* const* flag = std::get_if<bool*>(&setting.target)) {
    fields.read(setting.key, **flag);
  } else if (auto* const* count = std::get_if<int*>(&setting.target)) {
    fields.read(setting.key, **count, static_cast<int>(setting.min), static_cast<int>(setting.max));
  } else if (auto* const* number = std::get_if<double*>(&setting.target)) {
    fields.read(setting.key, **number, setting.min, setting.max,
                concat("from ", setting.min, " to ", setting.max).c_str());
  } else if (auto* const* text = std::get_if<std::string*>(&setting.target)) {
    fields.read(setting.key, **text, 4096);
    if (!setting.choices.empty() && std::ranges::count(setting.choices, **text) == 0) {
      problems.push_back(concat(setting.key, " must be one of ", join(setting.choices, ", "),
                                ", not '", **text, "'."));
    }
  } else if (value.is_array() && std::all_of(value.begin(), value.end(),
                                             [](const Json& item) { return item.is_string(); })) {
    *std::get<Strings*>(setting.target) = value.get<Strings>();
  } else {
    fields.refuse(setting.key, "a list of strings");
  }
}

Setting find_setting(Settings& settings, const std::string& key) {
  Strings keys;
  std::string hint;
  for (const Setting& setting : setting_table(settings)) {
    if (setting.key == key) return setting;
    if (setting.key.ends_with("." + key)) hint = " (did you mean " + setting.key + "?)";
    keys.push_back(setting.key);
  }
  throw invalid("There is no setting " + key + (hint.empty() ? did_you_mean(key, keys) : hint) +
                ".");
}

// A command line has no quotes, so the setting's type decides how its text is read.
Json value_from_text(const Setting& setting, std::string_view text) {
  if (std::holds_alternative<std::string*>(setting.target)) return text;
  if (std::holds_alternative<Strings*>(setting.target) && !text.starts_with('[')) {
    Json items = Json::array();
    for (const std::string& item : split(text, ',')) {
      if (!trim(item).empty()) items.push_back(trim(item));
    }
    return items;
  }
  const Json parsed = parse_json_or_null(text);
  return parsed.is_null() ? Json(text) : parsed;
}

}  // namespace

void apply_settings(Settings& settings, const Json& tables) {
  Problems problems;
  const auto apply = [&](const std::string& key, const Json& value) {
    try {
      read_setting(find_setting(settings, key), value, problems);
    } catch (const Error& error) {
      problems.emplace_back(error.what());
    }
  };
  for (const auto& table : tables.items()) {
    if (!table.value().is_object()) {
      apply(table.key(), table.value());
      continue;
    }
    for (const auto& item : table.value().items()) {
      apply(concat(table.key(), ".", item.key()), item.value());
    }
  }
  throw_if_any(problems);
}

void apply_assignment(Settings& settings, std::string_view assignment) {
  const std::size_t equals = assignment.find('=');
  if (equals == std::string_view::npos) {
    throw invalid(concat("A setting is written KEY=VALUE, not '", assignment, "'."));
  }
  const Setting setting = find_setting(settings, std::string(trim(assignment.substr(0, equals))));
  Problems problems;
  read_setting(setting, value_from_text(setting, trim(assignment.substr(equals + 1))), problems);
  throw_if_any(problems);
}

Json settings_json(Settings settings) {
  Json tables;
  for (const Setting& setting : setting_table(settings)) {
    const std::vector<std::string> parts = split(setting.key, '.');
    std::visit([&](const auto* value) { tables[parts[0]][parts[1]] = *value; }, setting.target);
  }
  return tables;
}

}  // namespace corral
