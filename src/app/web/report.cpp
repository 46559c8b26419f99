#include "app/web/battles_page.h"
#include "app/web/compare_page.h"
#include "app/web/render.h"
#include "base/clock.h"
#include "base/system.h"

namespace corral::web {
namespace {

constexpr std::int64_t kSampleBattles = 3;
constexpr std::size_t kSampledSegments = 3;

// The latest battles between the two, from the side of one that the viewer manages.
net::Task<Json> sample_battles(const Visit& visit, const api::ComparisonRequest& asked,
                               const Json& segments) {
  using enum store::Outcome;
  Json samples = Json::array();
  if (!asked.may_see_segments()) co_return samples;
  const bool is_first = visit.manages(asked.a);
  const Submission& own = is_first ? asked.a : asked.b;
  const Submission& other = is_first ? asked.b : asked.a;
  struct Sample {
    bool did_first_win;
    std::string segment;
  };
  std::vector<Sample> wanted{{true, ""}, {false, ""}};
  for (std::size_t i = 0; i < std::min(segments.size(), kSampledSegments); ++i) {
    if (segments[i]["verdict"] == "worse") wanted.push_back({false, segments[i]["tag"]});
  }
  for (const Sample& sample : wanted) {
    store::ResultFilter filter{.limit = kSampleBattles,
                               .outcome = sample.did_first_win == is_first ? kWon : kLost,
                               .opponent = other.id,
                               .tags = asked.tags};
    if (!sample.segment.empty()) filter.tags.merge(parse_tag_filter({sample.segment}));
    Json battles = co_await battle_list(visit, visit.directory.database, own, filter);
    std::erase_if(battles.get_ref<Json::array_t&>(),
                  [](const Json& one) { return one["conversation"].is_null(); });
    if (battles.empty()) continue;
    Json& group = samples.emplace_back();
    group["winner"] = visit.mention(sample.did_first_win ? asked.a : asked.b);
    group["own"] = visit.mention(own);
    group["segment"] = sample.segment;
    group["battles"] = std::move(battles);
  }
  co_return samples;
}

// A provider's own fields may hold a credential.
void remove_extra_body(Json& groups) {
  for (Json& group : groups) {
    std::erase_if(group["rows"].get_ref<Json::array_t&>(),
                  [](const Json& row) { return row["name"] == "extra_body"; });
  }
}

}  // namespace

net::Task<Json> comparison_report(const Visit& visit) {
  const api::ComparisonRequest asked =
      co_await api::comparison_request(visit.request, visit.viewer, visit.directory);
  const api::Compared compared = co_await api::compare_submissions(asked, visit.details.records);
  Json data;
  data["pair"] = co_await pair_of(visit, asked, compared);
  remove_extra_body(data["pair"]["groups"]);
  data["samples"] = co_await sample_battles(visit, asked, compared.reply["segments"]);
  data["budget_s"] = visit.settings.profile.budget_s;
  data["timestamp"] = iso_time(now_ms());
  data["version"] = version();
  data["is_report"] = true;
  Json report;
  report["comparison"] = compared.reply;
  report["html"] = co_await net::blocking([&] { return render_page("report", data); });
  co_return report;
}

}  // namespace corral::web
