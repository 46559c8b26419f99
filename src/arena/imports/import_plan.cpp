#include "arena/imports/import_plan.h"

#include <algorithm>
#include <boost/unordered/unordered_flat_set.hpp>
#include <set>

#include "base/text.h"
#include "store/submissions.h"

namespace corral::arena {
namespace {

Matches earlier_matches(std::span<const store::Import> imports) {
  Matches matches;
  for (const store::Import& import : imports) {
    const Json report = parse_json(import.report, "A stored value");
    for (const Json& model : report.at("models")) {
      if (model.at("votes") > 0) matches[model.at("name")] = model.at("submission_id");
    }
  }
  return matches;
}

// This arena's own export has the ids of its battles.
void drop_own_votes(store::Sql& sql, std::span<PastVote> votes) {
  constexpr std::int64_t kVotesAtOnce = 2000;
  if (std::ranges::none_of(votes, &PastVote::battle_key)) return;
  boost::unordered_flat_set<std::size_t> own;
  for (auto page = store::votes_after(sql, 0, kVotesAtOnce); !page.empty();
       page = store::votes_after(sql, page.back().sequence, kVotesAtOnce)) {
    for (const Vote& vote : page) own.insert(std::hash<std::string>()(vote.battle_id));
  }
  for (PastVote& vote : votes) {
    if (!vote.is_verdict && own.contains(vote.battle_key)) vote.count = 0;
  }
}

std::int64_t count_of(std::span<const PastVote> votes, bool are_verdicts) {
  std::int64_t count = 0;
  for (const PastVote& vote : votes) count += vote.is_verdict == are_verdicts ? vote.count : 0;
  return count;
}

void keep_votes_to_add(ImportPlan& plan, std::vector<PastVote>& votes) {
  for (PastVote& vote : votes) {
    ImportPlan::Model& a = plan.models[vote.model_a];
    ImportPlan::Model& b = plan.models[vote.model_b];
    if (vote.is_verdict) vote.count = 0;
    if (!a.match.submission_id.empty() && a.match.submission_id == b.match.submission_id) {
      plan.votes_against_itself += std::exchange(vote.count, 0);
    }
    a.votes += vote.count;
    b.votes += vote.count;
    plan.votes_added += vote.count;
  }
  std::erase_if(votes, [](const PastVote& vote) { return vote.count == 0; });
  plan.import.rows = std::ssize(votes);
}

void number_models(ImportPlan& plan) {
  std::vector<std::string>& ids = plan.import.model_ids;
  std::map<std::string, std::int64_t> numbers;
  for (ImportPlan::Model& model : plan.models) {
    if (model.votes == 0) continue;
    const std::string& id = model.match.submission_id;
    model.number =
        id.empty() ? std::ssize(ids) : numbers.try_emplace(id, std::ssize(ids)).first->second;
    if (model.number == std::ssize(ids)) ids.push_back(id);
  }
}

std::vector<std::string> report_notes(const ImportPlan& plan, const VoteHistory& history) {
  std::vector<std::string> notes = history.notes;
  std::int64_t anonymous = 0;
  std::int64_t undated = 0;
  for (const PastVote& vote : history.votes) {
    if (history.voters[vote.voter].empty()) anonymous += vote.count;
    if (vote.time_ms == 0) undated += vote.count;
  }
  for (const auto& [count, what] :
       {std::pair(plan.votes_against_itself, "Left out votes between two names for one submission"),
        {plan.verdicts,
         "A model judge's verdicts, which are rated apart and never enter the leaderboard"},
        {anonymous, "Votes with no voter, each of which is taken for another person's"},
        {undated, "Votes with no time, which are dated 1970"}}) {
    if (count > 0) notes.push_back(concat(what, ": ", count, "."));
  }
  return notes;
}

}  // namespace

ImportPlan plan_import(store::Sql& sql, std::int64_t id, VoteHistory& history,
                       const ImportOptions& options) {
  const std::vector<store::Import> earlier = store::standing_imports(sql);
  ImportPlan plan;
  const std::vector<Submission> submissions = store::submissions_after(sql, "", INT32_MAX);
  for (Match& match :
       match_models(history.models, submissions, options.matches, earlier_matches(earlier))) {
    plan.models.push_back({std::move(match)});
  }

  const std::int64_t votes_in_file = count_of(history.votes, false);
  Overlap overlap(history.votes, earlier, id, options.repeats);
  plan.import = {.id = id, .digest = overlap.digest(), .series = overlap.series()};
  for (const store::Import& import : earlier) {
    store::for_each_fingerprint(sql, import, [&](std::int64_t fingerprint, std::int64_t count) {
      overlap.note_stored(import, fingerprint, count);
    });
  }
  overlap.subtract();
  drop_own_votes(sql, history.votes);
  plan.votes_already_here = votes_in_file - count_of(history.votes, false);
  plan.verdicts = count_of(history.votes, true);
  plan.has_new_verdicts = plan.verdicts > 0 && std::ranges::count(earlier, overlap.digest(),
                                                                  &store::Import::digest) == 0;
  keep_votes_to_add(plan, history.votes);
  number_models(plan);
  return plan;
}

Json import_report(const ImportPlan& plan, const VoteHistory& history) {
  std::vector<bool> has_voted(history.voters.size());
  std::vector<bool> is_tagged_so(history.tags.size());
  for (const PastVote& vote : history.votes) {
    has_voted[vote.voter] = !history.voters[vote.voter].empty();
    is_tagged_so[vote.tags] = true;
  }
  std::set<std::string> tag_names;
  for (std::size_t i = 0; i < history.tags.size(); ++i) {
    for (const auto& [name, value] : history.tags[i]) {
      if (is_tagged_so[i]) tag_names.insert(name);
    }
  }
  Json report{{"file_name", history.file_name},
              {"votes_added", plan.votes_added},
              {"votes_already_here", plan.votes_already_here},
              {"voters", std::count(has_voted.begin(), has_voted.end(), true)},
              {"tags", tag_names},
              {"notes", report_notes(plan, history)},
              {"models", Json::array()},
              {"judge_ratings", Json::array()}};
  for (std::size_t i = 0; i < plan.models.size(); ++i) {
    const Match& match = plan.models[i].match;
    report["models"].push_back(
        {{"name", history.models[i]},
         {"votes", plan.models[i].votes},
         {"submission_id", match.submission_id.empty() ? Json() : Json(match.submission_id)},
         {"match", match.kind},
         {"candidates", match.candidates}});
  }
  for (const rating::ModelRating& rated : history.judge_ratings) {
    report["judge_ratings"].push_back({{"name", rated.model},
                                       {"rating", rated.rating.value},
                                       {"rating_lower", rated.rating.lower},
                                       {"rating_upper", rated.rating.upper},
                                       {"group", rated.group}});
  }
  return report;
}

}  // namespace corral::arena
