#include "arena/imports/matching.h"

#include <algorithm>
#include <set>

#include "base/text.h"

namespace corral::arena {
namespace {

struct KnownModels {
  explicit KnownModels(std::span<const Submission> submissions) {
    for (const Submission& one : submissions) {
      if (one.is_classifier()) continue;
      ids.insert(one.id);
      if (one.is_imported()) {
        imported[one.spec.model_name] = one.id;
      } else if (one.lifecycle.status != Status::kFailed) {
        by_name[one.spec.model_name].insert(one.id);
        by_name[one.spec.model_repo].insert(one.id);
      }
    }
  }

  std::set<std::string> ids;
  std::map<std::string, std::set<std::string>> by_name;
  Matches imported;
};

Match match_model(const std::string& name, KnownModels& known, const Matches& chosen,
                  const Matches& earlier) {
  using enum MatchKind;
  if (const auto found = chosen.find(name); found != chosen.end()) {
    return {kChosen, found->second.empty() ? known.imported[name] : found->second};
  }
  if (earlier.contains(name)) return {kEarlier, earlier.at(name)};
  if (known.ids.contains(name)) return {kId, name};
  if (const std::string& id = known.imported[name]; !id.empty()) return {kEarlier, id};
  const std::set<std::string>& namesakes = known.by_name[name];
  if (namesakes.size() == 1) return {kName, *namesakes.begin()};
  return {kNew, "", {namesakes.begin(), namesakes.end()}};
}

}  // namespace

std::vector<Match> match_models(const std::vector<std::string>& names,
                                std::span<const Submission> submissions, const Matches& chosen,
                                const Matches& earlier) {
  KnownModels known(submissions);
  for (const auto& [name, id] : chosen) {
    if (std::ranges::count(names, name) == 0) {
      throw invalid(
          concat("The file has no model called ", in_quotes(name), did_you_mean(name, names), "."));
    }
    if (!id.empty() && !known.ids.contains(id)) {
      throw invalid(
          concat("There is no chat model ", in_quotes(id), " to match ", in_quotes(name), " to."));
    }
  }
  std::vector<Match> matches;
  matches.reserve(names.size());
  for (const std::string& name : names)
    matches.push_back(match_model(name, known, chosen, earlier));
  return matches;
}

}  // namespace corral::arena
