#include "app/api/experiment_json.h"
#include "app/api/routes.h"
#include "arena/experiments/commands.h"
#include "arena/experiments/stored.h"
#include "base/clock.h"
#include "base/text.h"

namespace corral::api {
namespace {

// The request's body, with the champion's id in place of that word.
net::Task<Json> body_with_ids(const net::Request& request, const Directory& directory) {
  Json body = request.json();
  for (std::size_t i = 0; member(body, "arms").is_array() && i < body["arms"].size(); ++i) {
    if (member(body["arms"][i], "submission_id") != std::string(kChampion)) continue;
    const Submission champion = co_await directory.champion();
    body["arms"][i]["submission_id"] = champion.id;
  }
  co_return body;
}

net::Response reply_with_experiment(store::Sql& sql, const net::Request& request) {
  return net::json_response(
      experiment_json(experiments::get_experiment(sql, request.params.at("id"))));
}

net::Task<net::Response> start_experiment(const net::Request& request, const Access& access,
                                          const Settings& settings, const Directory& directory) {
  co_await access.require(request, Role::kAdmin);
  const Json body = co_await body_with_ids(request, directory);
  const experiments::Plan plan = experiments::parse_plan(body);
  co_return co_await directory.database.append([&](store::Sql& sql) {
    return net::json_response(experiment_json(experiments::start(sql, plan, settings)));
  });
}

net::Task<net::Response> list_experiments(const net::Request& request, const Access& access,
                                          store::Database& database) {
  constexpr std::int64_t kPerPage = 20;
  co_await access.require(request, Role::kAdmin);
  const std::int64_t after = query_count(request, "after");
  co_return co_await database.scan([&](store::Sql& sql) {
    Json page = {{"experiments", Json::array()}, {"next_after", nullptr}};
    for (const store::ExperimentRow& row : store::list_experiments(sql, after, kPerPage)) {
      page["experiments"].push_back(experiment_json(experiments::experiment_in(row)));
    }
    if (page["experiments"].size() == kPerPage) page["next_after"] = after + kPerPage;
    return net::json_response(page);
  });
}

net::Task<net::Response> show_experiment(const net::Request& request, const Access& access,
                                         const Settings& settings, store::Database& database,
                                         experiments::Traffic& traffic) {
  const Principal admin = co_await access.require(request, Role::kAdmin);
  co_await traffic.catch_up();
  co_return co_await database.scan([&](store::Sql& sql) {
    const experiments::Experiment experiment =
        experiments::get_experiment(sql, request.params.at("id"));
    return net::json_response(experiment_with_costs(sql, experiment, admin, settings));
  });
}

net::Task<net::Response> change_experiment(const net::Request& request, const Access& access,
                                           const Directory& directory,
                                           experiments::Traffic& traffic) {
  co_await access.require(request, Role::kAdmin);
  const Json body = co_await body_with_ids(request, directory);
  co_await traffic.catch_up();
  co_return co_await directory.database.append([&](store::Sql& sql) {
    experiments::change(sql, request.params.at("id"), body);
    return reply_with_experiment(sql, request);
  });
}

net::Task<net::Response> stop_experiment(const net::Request& request, const Access& access,
                                         store::Database& database, experiments::Traffic& traffic) {
  const Principal caller = co_await access.require(request, Role::kAdmin);
  co_await traffic.catch_up();
  co_return co_await database.append([&](store::Sql& sql) {
    experiments::stop(sql, request.params.at("id"), caller.name + " stopped it");
    return reply_with_experiment(sql, request);
  });
}

// The body is one signal, a list of them, or `{signals: [...]}`.
std::vector<experiments::Signal> signals_in(const Json& body, const Principal& app,
                                            const Vault& vault) {
  constexpr std::size_t kMostSignals = 10'000;
  const auto read = [&, now = now_ms()](const Json& json) {
    experiments::Signal signal = experiments::parse_signal(json, now);
    signal.user = vault.pseudonym(auth::voter_name(app, json, "user_id"));
    return signal;
  };
  const Json& list = body.is_array() ? body : member(body, "signals");
  if (list.is_null()) return {read(body)};
  if (!list.is_array() || list.size() > kMostSignals || (body.is_object() && body.size() > 1)) {
    throw invalid(concat("A batch is {\"signals\": [...]}, with at most ", kMostSignals, "."));
  }
  std::vector<experiments::Signal> signals;
  for (const Json& one : list) {
    try {
      signals.push_back(read(one));
    } catch (const Error& error) {
      throw invalid(concat("Nothing was stored. signals[", signals.size(), "]: ", error.what()));
    }
  }
  return signals;
}

net::Task<net::Response> send_signals(const net::Request& request, const Access& access,
                                      const Vault& vault, experiments::Traffic& traffic) {
  const Principal app = co_await access.require(request, Role::kApp);
  std::vector<experiments::Signal> signals = co_await net::blocking(
      [&] { return signals_in(parse_json(request.body, "The request body"), app, vault); });
  const experiments::SignalsTaken taken = co_await traffic.add_signals(std::move(signals));
  Json reply{{"stored", taken.stored}, {"duplicates", taken.duplicates}};
  reply["experiment_id"] = taken.experiment_id.empty() ? Json() : Json(taken.experiment_id);
  co_return net::json_response(reply);
}

}  // namespace

void add_experiment_routes(net::Router& router, const Access& access, const Settings& settings,
                           const Directory& directory, experiments::Traffic& traffic) {
  store::Database& database = directory.database;
  router.add("POST", "/experiments", bound(start_experiment, access, settings, directory));
  router.add("GET", "/experiments", bound(list_experiments, access, database));
  router.add("GET", "/experiments/{id}",
             bound(show_experiment, access, settings, database, traffic));
  router.add("PUT", "/experiments/{id}", bound(change_experiment, access, directory, traffic));
  router.add("POST", "/experiments/{id}/stop", bound(stop_experiment, access, database, traffic));
  router.add("POST", "/signals", bound(send_signals, access, directory.vault, traffic));
}

}  // namespace corral::api
