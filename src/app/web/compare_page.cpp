#include "app/web/compare_page.h"

#include "app/web/fields.h"
#include "app/web/plots.h"

namespace corral::web {
namespace {

// What the two boxes suggest. Any other id can be typed.
net::Task<Json> compare_choices(const Visit& visit, const arena::Standings& standings) {
  constexpr std::size_t kMostChoices = 200;
  const auto roster = co_await visit.insights.roster();
  co_return co_await net::blocking([&] {
    std::vector<Entrant> entrants =
        entrants_of(visit, *roster, standings, [](const Entrant& entrant) {
          return entrant.standing->rating || entrant.submission->is_serving();
        });
    sort_entrants(visit, entrants, "rating", false);
    entrants.resize(std::min(entrants.size(), kMostChoices));
    Json choices = Json::array();
    for (const Entrant& entrant : entrants) choices.push_back(visit.mention(*entrant.submission));
    return choices;
  });
}

}  // namespace

net::Task<Json> pair_of(const Visit& visit, api::ComparisonRequest asked,
                        const api::Compared& compared) {
  Json pair = compared.reply;
  for (const auto& [side, submission] : {std::pair("a", &asked.a), std::pair("b", &asked.b)}) {
    Json record = co_await visit.full_record(*submission);
    // The ratings are those of the votes that were compared.
    record.update(visit.details.records.of(*submission, *compared.standings, visit.viewer));
    record["throughput"] = throughput_of(visit, *submission);
    pair[side] = std::move(record);
  }
  pair["met"] = score_json(compared.standings->head_to_head(asked.a.id, asked.b.id));
  pair["groups"] = compared_groups(pair["a"], pair["b"]);
  pair["has_all_settings"] = visit.may_see_details(asked.a) && visit.may_see_details(asked.b);
  pair["latency_chart"] = latency_chart({&pair["a"], &pair["b"]}, visit.settings.profile.budget_s);
  pair["rating_chart"] = nullptr;
  if (asked.tags.empty()) {
    const auto history_a = co_await visit.insights.history(asked.a.id);
    const auto history_b = co_await visit.insights.history(asked.b.id);
    pair["rating_chart"] = rating_chart({history_a.get(), history_b.get()});
  }
  pair["worse_segments"] = Json::array();
  for (Json& segment : pair["segments"]) {
    segment["filter"] = pair["tags"];
    segment["filter"].push_back(segment["tag"]);
    if (segment["verdict"] == "worse") pair["worse_segments"].push_back(segment);
  }
  co_return pair;
}

net::Task<Json> compare_page(const Visit& visit) {
  const arena::StandingsPtr standings = co_await visit.insights.standings();
  Json data{{"title", "Compare"}, {"pair", nullptr}, {"problem", ""}};
  Json choices = co_await compare_choices(visit, *standings);
  data["choices"] = std::move(choices);
  data["budget_s"] = visit.settings.profile.budget_s;
  if (visit.query("a").empty() || visit.query("b").empty()) co_return data;
  try {
    const api::ComparisonRequest asked =
        co_await api::comparison_request(visit.request, visit.viewer, visit.directory);
    const api::Compared compared = co_await api::compare_submissions(asked, visit.details.records);
    Json pair = co_await pair_of(visit, asked, compared);
    data["pair"] = std::move(pair);
  } catch (const Error& error) {
    using enum ErrorKind;
    if (error.kind() != kNotFound && error.kind() != kInvalid && error.kind() != kForbidden) throw;
    data["problem"] = error.what();
  }
  co_return data;
}

}  // namespace corral::web
