#include "app/api/comparison.h"

#include <array>
#include <cmath>

#include "app/api/filters.h"
#include "app/api/requirements.h"
#include "app/api/versions.h"
#include "base/text.h"

namespace corral::api {
namespace {

std::string few_voters_notice(const rating::VoterSpread& spread) {
  const std::int64_t people = std::llround(spread.effective_voters);
  const std::string whose = people == 1 ? "one person's" : concat(people, " people's");
  return concat("This is ", people < spread.voters ? "mostly " : "", whose,
                " result, and others may disagree. The title moves only on the votes of ",
                rating::kLeastCrowd, " or more.");
}

std::string failures_notice(const std::string& name, const rules::Reliability& record) {
  return concat(name, " failed to answer in ", record.failures,
                " battles, which its rating leaves out. It cannot take the title from the other "
                "while it fails so much more often.");
}

Json segments_json(const rules::Segments& segments) {
  Json listed = Json::array();
  for (const rules::SegmentComparison& one : segments.compared) {
    Json& segment = listed.emplace_back(verdict_json(one.comparison));
    segment["tag"] = one.tag;
    segment["num_votes"] = std::llround(one.votes);
  }
  return listed;
}

Json gate_json(const rules::Requirements& required, const rules::Findings& found) {
  Json gate{{"passed", true}};
  for (const rules::Condition& one : rules::check_gate(required, found)) {
    gate["conditions"].push_back(
        {{"name", one.name}, {"passed", one.is_met}, {"detail", one.detail}});
    if (!one.is_met) gate["passed"] = false;
  }
  return gate;
}

// Failures have no tags, so they are always judged by the `live` standings.
Json notices_json(const ComparisonRequest& asked, const std::optional<rules::Comparison>& found,
                  const rules::Segments& segments, const arena::Standings& live,
                  const Directory& directory) {
  Json notices = Json::array();
  if (found && !found->spread.is_crowd()) notices.push_back(few_voters_notice(found->spread));
  for (const auto& [own, other] : {std::pair(&asked.a, &asked.b), std::pair(&asked.b, &asked.a)}) {
    const rules::Reliability record = arena::reliability_of(*own, live);
    if (!rules::fails_more(record, arena::reliability_of(*other, live))) continue;
    notices.push_back(failures_notice(directory.name_seen_by(*own, asked.viewer), record));
  }
  if (segments.left_out > 0) {
    notices.push_back(
        concat("Segments with fewer voters that were not compared: ", segments.left_out,
               ". Filter by a tag to compare the two in one of them."));
  }
  return notices;
}

}  // namespace

Json verdict_json(const std::optional<rules::Comparison>& found) {
  constexpr std::array kVerdicts{"better", "worse", "undecided"};
  const rules::Comparison result = found.value_or(rules::Comparison{});
  return {{"verdict", kVerdicts.at(static_cast<std::size_t>(result.verdict))},
          {"rating_gap", found ? Json(result.gap) : Json()},
          {"win_chance", found ? Json(result.chance) : Json()},
          {"num_voters", result.spread.voters},
          {"few_voters", !result.spread.is_crowd()}};
}

net::Task<ComparisonRequest> comparison_request(const net::Request& request, Viewer viewer,
                                                const Directory& directory) {
  if (!request.query.contains("a") || !request.query.contains("b")) {
    throw invalid("Name the two submissions: /compare?a=ID&b=ID.");
  }
  // Not in the braces. If they leave out a nested struct with defaults, such as a Submission, and a
  // later initializer throws, GCC 15 destroys its members twice.
  ComparisonRequest asked{.viewer = viewer};
  asked.required = requirements_of(request);
  asked.decides = asked.required.has_value();
  asked.a = co_await directory.visible(request.query.at("a"), viewer);
  asked.b = co_await directory.visible(request.query.at("b"), viewer);
  if (asked.a.id == asked.b.id) throw invalid("Those two are the same submission.");
  asked.tags = co_await tag_filter(request, viewer, directory.database);
  if (asked.required && !asked.required->allows_worse_segments && !asked.may_see_segments()) {
    throw forbidden(
        "The gate checks segments, which only an admin or the developer of one of the two may see. "
        "Use such a key, or allow worse segments.");
  }
  co_return asked;
}

net::Task<Compared> compare_submissions(const ComparisonRequest& asked, const Records& records) {
  arena::Insights& insights = records.directory.insights;
  const arena::StandingsPtr live = co_await insights.fitted_standings();
  arena::StandingsPtr standings = live;
  if (!asked.tags.empty()) standings = co_await insights.standings(std::nullopt, asked.tags);
  const std::optional<rules::Comparison> found =
      co_await insights.comparison(standings, asked.a.id, asked.b.id);
  auto segments = std::make_shared<const rules::Segments>();
  if (found && asked.may_see_segments()) {
    segments =
        co_await insights.segments(standings, asked.a.id, asked.b.id, asked.tags, asked.decides);
  }
  Json reply = verdict_json(found);
  reply["votes_needed"] = found ? Json(found->votes_needed) : Json();
  reply["effective_voters"] = found ? found->spread.effective_voters : 0;
  reply["tags"] = tag_texts(asked.tags);
  reply["segments"] = segments_json(*segments);
  reply["segments_withheld"] = !asked.may_see_segments();
  reply["notices"] = notices_json(asked, found, *segments, *live, records.directory);
  reply["gate"] = nullptr;
  if (asked.required) {
    reply["gate"] = gate_json(*asked.required,
                              {found, segments->compared, asked.a.evaluation.safety.last_finished,
                               arena::reliability_of(asked.a, *live)});
  }
  reply["a"] = co_await record_with_versions(records, asked.a, *standings, asked.viewer);
  reply["b"] = co_await record_with_versions(records, asked.b, *standings, asked.viewer);
  co_return Compared{std::move(reply), std::move(standings)};
}

}  // namespace corral::api
