#include "app/web/page_filters.h"

#include <algorithm>
#include <map>

#include "app/api/filters.h"
#include "base/text.h"

namespace corral::web {
namespace {

using Words = std::vector<std::string>;

const std::map<std::string, Words> kFiltersByPage{
    {"leaderboard",
     {"q", "status", "eligible", "mine", "tag", "days", "start_date", "end_date", "view", "sort",
      "order", "page"}},
    {"competition", {"q", "status", "eligible", "mine", "tag", "view", "sort", "order", "page"}},
    {"competitions", {"page"}},
    {"events", {"type", "before"}},
    {"submissions", {"q", "status", "eligible", "mine", "page"}},
    {"overview", {}},
    {"experiments", {"after"}},
    {"experiment", {"metric"}},
    {"replays", {"after"}},
    {"replay", {"page"}},
    {"battles", {"outcome", "tag", "before"}},
    {"compare",
     {"a", "b", "tag", "require", "margin", "min_voters", "min_safety", "max_failure_rate",
      "allow_worse_segments"}}};

const std::map<std::string, Words> kChoicesByFilter{
    {"status", {"pending", "deployed", "protected", "failed", "inactive", "torndown", "retired"}},
    {"eligible", {"1"}},
    {"mine", {"1"}},
    {"view", {"table", "plot", "cost", "matrix"}},
    {"sort",
     {"name", "rating", "controlled", "wins", "battles", "voters", "safety", "throughput", "size",
      "date"}},
    {"order", {"asc", "desc"}},
    {"outcome", {"won", "lost", "tied"}}};

// Other sites add these to the links that people share.
bool is_tracker(const std::string& name) {
  return name.starts_with("utm_") || name.ends_with("clid");
}

}  // namespace

void check_filters(const std::string& page, const Visit& visit) {
  const auto known = kFiltersByPage.find(page);
  if (known == kFiltersByPage.end()) return;
  net::Request asked{.path = visit.request.path,
                     .query = visit.request.query,
                     .query_items = visit.request.query_items};
  std::erase_if(asked.query_items, [](const auto& item) { return is_tracker(item.first); });
  api::refuse_unknown_parameters(asked, known->second);
  for (const auto& [name, choices] : kChoicesByFilter) {
    const std::string chosen = visit.query(name);
    if (chosen.empty() || std::ranges::find(choices, chosen) != choices.end()) continue;
    throw invalid(
        concat(name, " must be ", join(choices, " or "), ", not ", in_quotes(chosen), "."));
  }
  if (!visit.viewer && !visit.query("mine").empty())
    throw unauthorized("Sign in to see your own submissions.");
  if (!visit.query("days").empty() &&
      !(visit.query("start_date") + visit.query("end_date")).empty()) {
    throw invalid("Give days or dates, but not both.");
  }
}

}  // namespace corral::web
